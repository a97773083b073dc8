"""The commands that look into the store."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from relay.calls.asset_references import id_of
from relay.cli import options, terminal
from relay.cli.options import in_workspace
from relay.errors import RelayError
from relay.service.config import read_config

app = typer.Typer()


@app.command()
def history(
    words: Annotated[
        list[str] | None, Argument(help="Only conversations with these words.")
    ] = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """List conversations, newest first."""
    config = read_config(config_file, database=database)
    text = " ".join(words or ())
    for one in asyncio.run(in_workspace(config, lambda w: w.conversations.search(text))):
        terminal.out(f"{one.id}  {datetime.fromtimestamp(one.updated):%Y-%m-%d %H:%M}  {one.title}")


@app.command()
def permissions(
    withdraw: Annotated[
        str | None, Option("--withdraw", metavar="ID", help="Take one back.")
    ] = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """List what was allowed for good."""
    config = read_config(config_file, database=database)
    if withdraw:
        asyncio.run(in_workspace(config, lambda w: w.permissions.withdraw(withdraw)))
    for key, one in asyncio.run(in_workspace(config, lambda w: w.permissions.all())).items():
        terminal.out(f"{key}  {one} ({one.destination})")


@app.command()
def save(
    handle: Annotated[str, Argument(help="An asset, such as asset://k3x7p2qa.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Default: its name.")] = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Write an asset to a file."""
    config = read_config(config_file, database=database)
    asset = asyncio.run(in_workspace(config, lambda w: w.assets.get(w.user, id_of(handle))))
    if asset is None:
        raise RelayError(f"There is no asset `{handle}`; it may have expired.")
    path = output or Path(asset.name)
    try:
        with path.open("xb") as file:
            file.write(asset.data)
    except OSError as error:
        raise RelayError(f"{path} cannot be written: {error.strerror}. Try -o.") from None
    terminal.note(f"Wrote {path}.")
