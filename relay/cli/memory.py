"""The commands for memory that its plugin does not have."""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.errors import RelayError
from relay.files import read_file
from relay.manifest.source import decode, load
from relay.service.models import choose_model

if TYPE_CHECKING:
    from relay.service.workspace import Workspace

app = typer.Typer(
    help="Export, import and extend the memory, and run its agents.", no_args_is_help=True
)


@app.command()
def export(database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """Print every entry, as JSON Lines."""
    from relay.memory import portable

    async def work(workspace: "Workspace") -> None:
        async for lines in portable.export(workspace.memory):
            terminal.out(lines)

    options.run(work, file, database)


@app.command("import")
def import_(
    path: Path, database: options.DatabaseUrl = None, file: options.ConfigFile = None
) -> None:
    """Add the entries of a JSON Lines file."""
    from relay.memory import portable

    async def work(workspace: "Workspace") -> None:
        data = read_file(path, workspace.config.limits)
        added, skipped = await portable.import_(workspace.memory, data, str(path))
        terminal.out(f"Added {added} entries; {skipped} were there already.")

    options.run(work, file, database)


@app.command()
def define(
    path: Annotated[Path, Argument(help="A type's JSON Schema, or an agent.")],
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Add a type of entry, or an agent."""

    async def work(workspace: "Workspace") -> None:
        limits, source = workspace.config.limits, str(path)
        document, repeats = load(decode(read_file(path, limits), source), source, limits.depth)
        if repeats or not isinstance(document, dict):
            raise RelayError(
                f"{path}: {repeats[0][1] if repeats else 'It must be one JSON object.'}"
            )
        terminal.out(f"Defined {await workspace.memory.define(document)}")

    options.run(work, file, database)


@app.command()
def run(
    retry: Annotated[bool, Option("--retry", help="Also the jobs that failed.")] = False,
    plugins: options.Plugins = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    window: options.Window = None,
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Run the agents until nothing is waiting, and list what failed."""
    from relay.memory import jobs
    from relay.service.agents.runner import LOOK_SECONDS, AgentRunner

    async def work(workspace: "Workspace") -> None:
        if retry:
            await jobs.retry(workspace.memory)
        async with (
            choose_model(workspace.config, terminal.ProgressLine()) as chosen,
            aclosing(AgentRunner(workspace, chosen)) as agents,
        ):
            while await agents.look():  # noqa: ASYNC110 (other processes may do the work)
                await asyncio.sleep(LOOK_SECONDS)
        if failed := [job for job in await jobs.of_user(workspace.memory) if job.error]:
            lines = (f"{job.agent} failed on entry {job.entry}: {job.error}" for job in failed)
            raise RelayError("\n".join([*lines, "--retry tries again."]))

    given = {"plugins": plugins, "model": model, "base_url": base_url, "window": window}
    options.run(work, file, database, allow_hosts=allow_hosts, **given)
