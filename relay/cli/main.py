"""The commands."""

import asyncio
import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from relay import loading
from relay.cli import authoring, options, terminal
from relay.cli.chat import Chat
from relay.config import Config, load_relay, open_assistant, open_relay, read_config
from relay.conversation import Conversation
from relay.core import policy
from relay.core.assets import Asset, with_handle
from relay.core.calls import Caller, Request, Result
from relay.core.errors import RelayError
from relay.core.messages import UserMessage
from relay.models import local

app = typer.Typer(
    help="Any chat model can use any HTTP API, through one JSON manifest.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(authoring.app)

_SMALL_MODEL = (
    "Using SmolLM2-1.7B, a small model that runs on this machine and makes mistakes. "
    "For a better one: --model NAME --base-url URL, or --model local:FILE.gguf."
)


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app()
    except RelayError as error:
        terminal.note(str(error), "red")
        sys.exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.out(version("bang-relay"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def chat(
    message: Annotated[str | None, Argument(help="Answer this and exit.")] = None,
    plugins: options.Plugins = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    window: options.Window = None,
    opens_think: options.OpensThink = False,
    allow_hosts: options.AllowHosts = None,
    yes: options.Yes = False,
    attach: options.Attachments = None,
    database: options.DatabaseUrl = None,
    prompts: options.Prompts = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Chat in the terminal."""
    config = read_config(
        config_file,
        plugins=plugins,
        model=model,
        base_url=base_url,
        window=window,
        opens_think=opens_think,
        allow_hosts=allow_hosts,
        yes=yes,
        database=database,
        prompts=prompts,
    )
    raise typer.Exit(0 if asyncio.run(_chat(config, message, attach or [])) else 1)


async def _chat(config: Config, message: str | None, files: list[Path]) -> bool:
    async with open_assistant(config, terminal.ProgressLine()) as assistant:
        if getattr(assistant.model, "name", None) == local.DEFAULT:
            terminal.note(_SMALL_MODEL, "dim")
        session = Chat(assistant, Conversation(), yes=config.yes)
        for path in files:
            await session.attach(path)
        if message is not None:
            return await session.turn(message)
        await session.loop()
        return True


@app.command()
def prompt(
    plugins: options.Plugins = None,
    prompts: options.Prompts = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Print the system prompt."""
    terminal.out(load_relay(read_config(config_file, plugins=plugins, prompts=prompts)).prompt())


@app.command()
def call(
    line: Annotated[str, Argument(help="A call in single quotes: '!tasks list-tasks limit=3'.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Print the request; send nothing.")] = False,
    plugins: options.Plugins = None,
    allow_hosts: options.AllowHosts = None,
    yes: options.Yes = False,
    attach: options.Attachments = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Run one call and print its result."""
    config = read_config(
        config_file, plugins=plugins, allow_hosts=allow_hosts, yes=yes, database=database
    )
    # Shells treat `!` specially, so it may be left out.
    line = f"!{line}" if line[:1].isalnum() else line
    result = asyncio.run(_call(config, line, attach or [], dry_run=dry_run))
    if dry_run and result.request:
        terminal.out(str(result.request))
    elif result.status == "pending":
        terminal.note(f"{result.request}\n\n{result.text} Pass --yes to give it.", "red")
        raise typer.Exit(1)
    else:
        terminal.out(result.text)
        raise typer.Exit(0 if result.status == "ok" else 1)


async def _call(config: Config, line: str, files: list[Path], *, dry_run: bool) -> Result:
    async def ask(request: Request) -> bool:
        answer = await terminal.confirm(str(request), request.effect, request.concern)
        return answer is not None and answer[0]

    async with open_relay(config) as relay:
        for path in files:
            asset = await relay.attach(loading.read_file(path, config.limits), path.name)
            line = with_handle(line, asset)
        caller = Caller(trail=policy.trail_of([UserMessage(line, "")]))
        if dry_run:
            return await relay.preview(line, caller=caller)
        approve = config.yes or (ask if terminal.interactive() else None)
        return await relay.execute(line, approve=approve, caller=caller)


@app.command()
def save(
    handle: Annotated[str, Argument(help="An asset, such as asset://k3x7p2qa.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Default: its name.")] = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Write an asset to a file."""
    asset = asyncio.run(_asset(read_config(config_file, database=database), handle))
    path = output or Path(asset.name)
    try:
        with path.open("xb") as file:
            file.write(asset.data)
    except OSError as error:
        raise RelayError(
            f"{path} cannot be written: {error.strerror}. Choose another with -o."
        ) from None
    terminal.note(f"Wrote {path}.")


async def _asset(config: Config, handle: str) -> Asset:
    async with open_relay(config) as relay:
        if asset := await relay.asset(handle):
            return asset
    raise RelayError(f"There is no asset `{handle}`; it may have expired.")
