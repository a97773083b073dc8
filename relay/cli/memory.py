"""The commands for memory that its plugin does not have."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.history import PAGE, Page, print_next_page, print_spans
from relay.cli.memory_check import callable_manifests
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.files import read_file
from relay.manifest.source import decode, load
from relay.models.embedding.choice import use_words_alone

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer(
    help="Search, export, import and extend the memory, and run its agents.", no_args_is_help=True
)


@app.command()
@with_installation()
async def search(installation: "Installation", words: list[str], page: Page = 1) -> None:
    """List the entries that have these words, the best first."""
    from relay.memory.entry import short

    use_words_alone()
    memory = installation.owner.memory
    hits = await memory.search(" ".join(words), limit=PAGE + 1, offset=(page - 1) * PAGE)
    for hit in hits[:PAGE]:
        terminal.out(f"{short(hit.entry.type)} {hit.entry.id}  {hit.link or ''}".rstrip())
        print_spans("    ", hit.excerpt)
    print_next_page(page, len(hits))


@app.command()
@with_installation()
async def export(installation: "Installation") -> None:
    """Print your types, agents and entries, as JSON Lines."""
    from relay.memory import portable

    async for lines in portable.export(installation.owner.memory):
        terminal.out(lines)


@app.command("import")
@with_installation()
async def import_(installation: "Installation", path: Path) -> None:
    """Add the types, agents and entries of a JSON Lines file."""
    from relay.memory import portable

    data = read_file(path, installation.config.limits)
    counts = await portable.import_(installation.owner.memory, data, str(path))
    terminal.out(f"Added {counts.added} entries; {counts.skipped} were there already.")
    if counts.forgotten:
        terminal.out(f"Left out {counts.forgotten} that you had forgotten.")
    if counts.agents:
        terminal.out(f"Added agents: {', '.join(counts.agents)}.")


@app.command()
@with_installation("plugins")
async def define(
    installation: "Installation",
    path: Annotated[Path, Argument(help="A type's JSON Schema, or an agent.")],
) -> None:
    """Add a type of entry, or an agent."""
    limits, source = installation.config.limits, str(path)
    document, repeats = load(decode(read_file(path, limits), source), source, limits.depth)
    if repeats or not isinstance(document, dict):
        raise RelayError(f"{path}: {repeats[0][1] if repeats else 'It must be one JSON object.'}")
    manifests = await callable_manifests(installation)
    terminal.out(f"Defined {await installation.owner.memory.define(document, manifests)}")


@app.command()
@with_installation("plugins", "model", "api", "base_url", "window", "allow_hosts")
async def run(
    installation: "Installation",
    retry: Annotated[bool, Option("--retry", help="Also the jobs that failed.")] = False,
) -> None:
    """Run the agents until nothing is waiting, and list what failed."""
    from relay.memory import jobs
    from relay.service.agents.runner import LOOK_SECONDS

    _ = installation.models.usual  # A fault in the model's options must not fail the jobs.
    if retry:
        await jobs.retry(installation.owner.memory)
    while await installation.agents.look():  # noqa: ASYNC110 (other processes may do the work)
        await asyncio.sleep(LOOK_SECONDS)
    if failed := [job for job in await jobs.of_user(installation.owner.memory) if job.error]:
        lines = (f"{job.agent} failed on entry {job.entry}: {job.error}" for job in failed)
        raise RelayError("\n".join([*lines, "--retry tries again."]))
