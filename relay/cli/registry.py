"""The commands that get, share and set up plugins."""

import asyncio
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.options import opened, with_config, with_installation
from relay.files import read_file
from relay.loader.loading import bundled_manifests
from relay.manifest.assistant import AssistantManifest
from relay.names import OWNER
from relay.service.config import Config

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()

_REPO = "A folder, a URL, or a name from `[repositories]`."
FromRepository = Annotated[str | None, Option("--from", metavar="REPO", help=_REPO)]
Accept = Annotated[bool, Option("--yes", "-y", help="Accept a change in what it can reach.")]


@app.command()
@with_installation("allow_hosts")
async def publish(
    installation: "Installation",
    path: Annotated[Path, Argument(metavar="FILE", help="A manifest or an assistant.")],
    to: Annotated[str, Option("--to", metavar="REPO", help=_REPO)],
) -> None:
    """Check a file, run its tests, and add it to a repository."""
    from relay.registry import publishing

    data = read_file(path, installation.config.limits)
    publication = await publishing.checked(data, str(path), installation.config.limits)
    repository = installation.repositories.opened(to, typed=True)
    await repository.publish(publication, data, OWNER)
    terminal.out(f"Published {publication.coordinates} to {repository.address}")


@app.command()
@with_installation("allow_hosts")
async def install(
    installation: "Installation",
    coordinates: Annotated[str | None, Argument(metavar="GROUP:NAME[:VERSION]")] = None,
    source: FromRepository = None,
    alias: Annotated[str | None, Option("--as", help="The name that it has here.")] = None,
    lock: Annotated[Path | None, Option("--lock", help="Install what this file pins.")] = None,
    yes: Accept = False,
) -> None:
    """Install a plugin or an assistant, with what it needs."""
    from relay.cli import installing

    if bool(coordinates) == bool(lock) or (lock and alias):
        raise typer.BadParameter("Give either GROUP:NAME or --lock FILE.")
    if lock:
        plan = await installing.plan_lock(installation, lock, source)
    else:
        plan = await installing.plan_one(installation, coordinates or "", source, alias)
    await installing.carry_out(plan, yes=yes)


@app.command()
@with_installation("allow_hosts")
async def upgrade(
    installation: "Installation",
    names: Annotated[list[str] | None, Argument(help="Default: all that are installed.")] = None,
    source: FromRepository = None,
    yes: Accept = False,
) -> None:
    """Move to the highest release, asking first if it can reach more."""
    from relay.cli import installing

    await installing.upgrade(installation, names or [], source, yes=yes)


@app.command()
@with_installation("allow_hosts")
async def search(
    installation: "Installation",
    words: Annotated[list[str] | None, Argument(help="Default: show everything.")] = None,
    source: FromRepository = None,
) -> None:
    """Look through repositories."""
    from relay.registry.index import newest

    found = False
    for name, repository in installation.repositories.named(source).items():
        for one in newest(await repository.listings(), " ".join(words or ())):
            terminal.out(f"{one.coordinates}  {one.kind}  {one.description}  ({name})")
            found = True
    if not found:
        terminal.note("Nothing matches." + ("" if source else " Name a repository with --from."))


@app.command("list")
@with_installation()
async def list_(installation: "Installation") -> None:
    """List the plugins and assistants that are in use."""
    plugins = await installation.owner.plugins.current()
    width = max(map(len, plugins.by_name), default=0)
    for one in plugins:
        source = f"{one.pin.coordinates} from {one.pin.repository}" if one.pin else one.kind
        kind = "assistant" if isinstance(one.manifest, AssistantManifest) else "plugin"
        terminal.out(f"{one.name:{width}}  {kind:9}  {source}")
    for problem in plugins.problems:
        terminal.note(problem, "red")


@app.command()
@with_installation()
async def lock(installation: "Installation") -> None:
    """Print a lock file of what is installed, for `relay install --lock`."""
    from relay.registry.lockfile import write_lock

    plugins = await installation.owner.plugins.current()
    needed = {
        name for one in plugins.assistants for name in one.plugins
    } & bundled_manifests().keys()
    added = {one.name for one in plugins if one.kind == "bundled"}
    terminal.out(
        write_lock({one.name: one.pin for one in plugins if one.pin}, sorted(needed | added))
    )


@app.command()
@with_installation()
async def remove(
    installation: "Installation",
    name: Annotated[str, Argument(help="Its name in `relay list`, or GROUP:NAME.")],
) -> None:
    """Remove an installed plugin, with its settings, secrets and permissions."""
    await installation.owner.plugins.remove(name)
    terminal.note(f"Removed {name}.")


@app.command()
@with_config("plugins", "database")
def configure(
    config: Config,
    name: Annotated[str, Argument(help="A plugin.")],
    settings: Annotated[list[str] | None, Argument(metavar="SETTING=VALUE")] = None,
    secrets: Annotated[
        list[str] | None, Option("--secret", help="Read this one, such as `token`. Repeats.")
    ] = None,
) -> None:
    """Store a plugin's settings and secrets. An empty value removes one."""
    pairs = [setting.partition("=") for setting in settings or []]
    if not (pairs or secrets) or not all(mark for _, mark, _ in pairs):
        raise typer.BadParameter("Give SETTING=VALUE, or --secret NAME.")
    # Read and never taken as an argument, which other users of the machine could see. And read
    # outside the event loop, which would hold back Ctrl-C.
    read = getpass if terminal.interactive() else lambda _: sys.stdin.readline()
    entered = {secret: read(f"{secret}: ").strip() for secret in secrets or []}

    async def store() -> None:
        async with opened(config) as installation:
            await installation.owner.plugins.configure(name, {k: v for k, _, v in pairs}, entered)

    asyncio.run(store())
