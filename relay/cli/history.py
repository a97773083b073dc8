"""The commands that show what earlier chats left behind."""

import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.text import Text
from typer import Argument, Option

from relay.assets import id_of
from relay.cli import terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.names import OWNER

if TYPE_CHECKING:
    from relay.service.installation import Installation
    from relay.store.search.excerpts import Span

app = typer.Typer()

PAGE = 50
Page = Annotated[int, Option("--page", min=1, max=10**6, help=f"Each page has {PAGE} results.")]


@app.command()
@with_installation()
async def history(
    installation: "Installation",
    words: Annotated[
        list[str] | None, Argument(help="Only conversations with these words.")
    ] = None,
    page: Page = 1,
) -> None:
    """List conversations, newest first."""
    query = " ".join(words or ())
    found = await installation.owner.conversations.search(query, PAGE + 1, (page - 1) * PAGE)
    for one in found[:PAGE]:
        head = f"{one.id}  {datetime.fromtimestamp(one.updated):%Y-%m-%d %H:%M}  "
        # A script gets one line for each conversation.
        if one.match and sys.stdout.isatty():
            print_spans(head, one.match.title)
            print_spans("    ", one.match.excerpt)
        else:
            terminal.out(head + one.title)
    print_next_page(page, len(found))


def print_spans(head: str, spans: Sequence["Span"]) -> None:
    """One line, if there are spans. A terminal shows the marked ones in reverse."""
    parts = [(terminal.escaped(span.text), "reverse" if span.marked else "") for span in spans]
    if parts:
        Console().print(Text.assemble(head, *parts), soft_wrap=True)


def print_next_page(page: int, found: int) -> None:
    if found > PAGE:
        terminal.note(f"There are more: add --page {page + 1}.")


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
