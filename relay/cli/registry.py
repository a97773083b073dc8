"""The commands that share and get plugins."""

import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.loader.loading import bundled_manifests
from relay.manifest.assistant import AssistantManifest

if TYPE_CHECKING:
    from relay.service.workspace import Workspace

app = typer.Typer()

_REPO = "A folder, a URL, or a name from `[repositories]`."
FromRepository = Annotated[str | None, Option("--from", metavar="REPO", help=_REPO)]
Accept = Annotated[bool, Option("--yes", "-y", help="Accept a change in what it can reach.")]


@app.command()
def publish(
    path: Annotated[Path, Argument(metavar="FILE", help="A manifest or an assistant.")],
    to: Annotated[str, Option("--to", metavar="REPO", help=_REPO)],
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Check a file, run its tests, and add it to a repository."""
    from relay.cli import installing

    options.run(
        lambda workspace: installing.publish(workspace, path, to),
        file,
        database,
        allow_hosts=allow_hosts,
    )


@app.command()
def install(
    coordinates: Annotated[str | None, Argument(metavar="GROUP:NAME[:VERSION]")] = None,
    source: FromRepository = None,
    alias: Annotated[str | None, Option("--as", help="The name that it has here.")] = None,
    lock: Annotated[Path | None, Option("--lock", help="Install what this file pins.")] = None,
    yes: Accept = False,
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Install a plugin or an assistant, with what it needs."""
    from relay.cli import installing

    if bool(coordinates) == bool(lock) or (lock and alias):
        raise typer.BadParameter("Give either GROUP:NAME or --lock FILE.")

    async def work(workspace: "Workspace") -> None:
        plan = await (
            installing.plan_lock(workspace, lock, source)
            if lock
            else installing.plan_one(workspace, coordinates or "", source, alias)
        )
        await installing.carry_out(plan, yes=yes)

    options.run(work, file, database, allow_hosts=allow_hosts)


@app.command()
def upgrade(
    names: Annotated[list[str] | None, Argument(help="Default: all that are installed.")] = None,
    source: FromRepository = None,
    yes: Accept = False,
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Move to the highest release, asking first if it can reach more."""
    from relay.cli import installing

    options.run(
        lambda w: installing.upgrade(w, names or [], source, yes=yes),
        file,
        database,
        allow_hosts=allow_hosts,
    )


@app.command()
def search(
    words: Annotated[list[str] | None, Argument(help="Default: show everything.")] = None,
    source: FromRepository = None,
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Look through repositories."""
    from relay.cli import installing

    options.run(
        lambda w: installing.search(w, " ".join(words or []), source),
        file,
        database,
        allow_hosts=allow_hosts,
    )


@app.command("list")
def list_(database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """List the plugins and assistants that are in use."""

    async def work(workspace: "Workspace") -> None:
        stock = await workspace.shelf.stock()
        width = max(map(len, stock.plugins), default=0)
        for one in stock.plugins.values():
            origin = one.offer.origin
            source = f"{origin.coordinates} from {origin.repository}" if origin else one.kind
            kind = "assistant" if isinstance(one.plugin.manifest, AssistantManifest) else "plugin"
            terminal.out(f"{one.name:{width}}  {kind:9}  {source}")
        for problem in stock.problems:
            terminal.note(problem, "red")

    options.run(work, file, database)


@app.command()
def lock(database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """Print a lock file of what is installed, for `relay install --lock`."""
    from relay.registry.lockfile import write_lock

    async def work(workspace: "Workspace") -> None:
        stock = await workspace.shelf.stock()
        shelved = stock.plugins.values()
        needed = {name for one in stock.assistants for name in one.plugins}
        needed = {name for name in bundled_manifests() if name in needed}
        origins = {one.name: one.offer.origin for one in shelved if one.offer.origin}
        terminal.out(
            write_lock(origins, sorted(needed | {o.name for o in shelved if o.kind == "bundled"}))
        )

    options.run(work, file, database)


@app.command()
def remove(
    name: Annotated[str, Argument(help="Its name in `relay list`, or GROUP:NAME.")],
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Remove an installed plugin, with its settings, secrets and permissions."""
    options.run(lambda workspace: workspace.shelf.remove(name), file, database)
    terminal.note(f"Removed {name}.")


@app.command()
def configure(
    name: Annotated[str, Argument(help="A plugin.")],
    settings: Annotated[list[str] | None, Argument(metavar="SETTING=VALUE")] = None,
    secrets: Annotated[
        list[str] | None, Option("--secret", help="Read this one, such as `token`. Repeats.")
    ] = None,
    plugins: options.Plugins = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Store a plugin's settings and secrets. An empty value removes one."""
    pairs = [setting.partition("=") for setting in settings or []]
    if not (pairs or secrets) or not all(mark for _, mark, _ in pairs):
        raise typer.BadParameter("Give SETTING=VALUE, or --secret NAME.")
    # Read and never taken as an argument, which other users of the machine could see.
    read = getpass if terminal.interactive() else lambda _: sys.stdin.readline()
    entered = {secret: read(f"{secret}: ").strip() for secret in secrets or []}
    values = {key: value for key, _, value in pairs}
    options.run(lambda w: w.shelf.configure(name, values, entered), file, database, plugins=plugins)
