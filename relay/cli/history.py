"""The commands that show what earlier chats left behind."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.assets import id_of
from relay.cli import terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.names import OWNER

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()


@app.command()
@with_installation()
async def history(
    installation: "Installation",
    words: Annotated[
        list[str] | None, Argument(help="Only conversations with these words.")
    ] = None,
) -> None:
    """List conversations, newest first."""
    for one in await installation.owner.conversations.search(" ".join(words or ())):
        terminal.out(f"{one.id}  {datetime.fromtimestamp(one.updated):%Y-%m-%d %H:%M}  {one.title}")


@app.command()
@with_installation()
async def permissions(
    installation: "Installation",
    withdraw: Annotated[
        str | None, Option("--withdraw", metavar="ID", help="Take one back.")
    ] = None,
) -> None:
    """List what was allowed for good."""
    if withdraw:
        await installation.owner.permissions.withdraw(withdraw)
    for key, one in (await installation.owner.permissions.all()).items():
        terminal.out(f"{key}  {one} ({one.destination})")


@app.command()
@with_installation()
async def save(
    installation: "Installation",
    handle: Annotated[str, Argument(help="An asset, such as asset://k3x7p2qa.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Default: its name.")] = None,
) -> None:
    """Write an asset to a file."""
    asset = await installation.owner.assets.get(OWNER, id_of(handle))
    if asset is None:
        raise RelayError(f"There is no asset `{handle}`; it may have expired.")
    path = output or Path(asset.name)
    try:
        with path.open("xb") as file:
            file.write(asset.data)
    except OSError as error:
        raise RelayError(f"{path} cannot be written: {error.strerror}. Try -o.") from None
    terminal.note(f"Wrote {path}.")
