"""The commands."""

import asyncio
import io
import sys
from contextlib import aclosing, suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from relay.approval.consent import Consent
from relay.approval.trail import trail_of
from relay.assets import with_handles
from relay.calls.call import Caller
from relay.calls.request import Request
from relay.calls.result import Result
from relay.cli import (
    admin,
    authoring,
    connect,
    evaluate,
    history,
    memory,
    options,
    registry,
    terminal,
)
from relay.cli.chat_session import Chat
from relay.cli.options import in_workspace, opened
from relay.conversation.messages import UserMessage
from relay.errors import RelayError
from relay.files import read_file
from relay.models import local
from relay.service.config import Config, read_config
from relay.service.models import choose_model

app = typer.Typer(
    help="Any chat model can use any HTTP API, through one JSON manifest.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(authoring.app)
app.add_typer(evaluate.app)
app.add_typer(registry.app)
app.add_typer(history.app)
app.add_typer(connect.app)
app.add_typer(admin.app)
app.add_typer(memory.app, name="memory")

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
    resume: Annotated[
        str | None,
        Option("--resume", metavar="ID", help="Go on with a conversation, or the `last`."),
    ] = None,
    assistant: Annotated[
        str | None, Option("--assistant", metavar="NAME", help="One that is loaded or installed.")
    ] = None,
    plugins: options.Plugins = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    window: options.Window = None,
    opens_think: options.OpensThink = False,
    calls: options.Calls = None,
    grammar: options.Grammar = None,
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
        only_these=bool(plugins),
        model=model,
        base_url=base_url,
        window=window,
        opens_think=opens_think,
        calls=calls,
        grammar=grammar,
        allow_hosts=allow_hosts,
        yes=yes,
        database=database,
        prompts=prompts,
    )
    if resume and assistant:
        raise typer.BadParameter("A conversation keeps its assistant; leave out --assistant.")
    raise typer.Exit(
        0 if asyncio.run(_chat(config, message, resume, assistant, attach or [])) else 1
    )


async def _chat(
    config: Config,
    message: str | None,
    resume: str | None,
    assistant: str | None,
    files: list[Path],
) -> bool:
    async with opened(config) as workspace, choose_model(config, terminal.ProgressLine()) as model:
        await workspace.assistant(model, name=assistant)  # Faults come before the first prompt.
        if model.name == local.DEFAULT:
            terminal.note(_SMALL_MODEL, "dim")
        if resume == "last":
            resume = next(
                (found.id for found in await workspace.conversations.search(limit=1)), resume
            )
        session = Chat(
            workspace,
            model,
            await workspace.conversations.get(resume) if resume else None,
            assistant,
        )
        for path in files:
            await session.attach(path)
        if message is not None:
            return await session.turn(message)
        from relay.service.agents.runner import LOOK_SECONDS, AgentRunner
        from relay.service.periodic import PeriodicTasks

        async with (
            aclosing(AgentRunner(workspace, model)) as agents,
            aclosing(PeriodicTasks()) as chores,
        ):
            if (await workspace.shelf.stock()).find("memory"):
                chores.every(LOOK_SECONDS, agents.look)
            await session.loop()
        return True


@app.command()
def serve(
    host: Annotated[str | None, Option("--host", help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option("--port", min=0, max=65535, help="Default: 8000.")] = None,
    server_names: Annotated[
        list[str] | None, Option("--server-name", help="A name that browsers reach it by. Repeats.")
    ] = None,
    public_url: Annotated[
        str | None, Option("--public-url", help="Its address for browsers, behind a proxy.")
    ] = None,
    redis: Annotated[
        str | None, Option("--redis", metavar="URL", help="Where replicas share rate limits.")
    ] = None,
    log_level: Annotated[
        Literal["info", "warning", "error"] | None, Option("--log-level", help="Default: warning.")
    ] = None,
    plugins: options.Plugins = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    window: options.Window = None,
    opens_think: options.OpensThink = False,
    calls: options.Calls = None,
    grammar: options.Grammar = None,
    allow_hosts: options.AllowHosts = None,
    database: options.DatabaseUrl = None,
    prompts: options.Prompts = None,
    client_confirms: options.ClientConfirms = False,
    config_file: options.ConfigFile = None,
) -> None:
    """Start the web chat, the HTTP API, the OpenAI endpoint and MCP."""
    from relay.web import server

    config = read_config(
        config_file,
        host=host,
        port=port,
        server_names=server_names,
        public_url=public_url,
        redis=redis,
        log_level=log_level,
        client_confirms=client_confirms,
        plugins=plugins,
        model=model,
        base_url=base_url,
        window=window,
        opens_think=opens_think,
        calls=calls,
        grammar=grammar,
        allow_hosts=allow_hosts,
        database=database,
        prompts=prompts,
    )
    with suppress(KeyboardInterrupt):
        asyncio.run(
            server.serve(config, terminal.ProgressLine(), lambda link: terminal.out(f"Open {link}"))
        )


@app.command()
def mcp(
    plugins: options.Plugins = None,
    allow_hosts: options.AllowHosts = None,
    client_confirms: options.ClientConfirms = False,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Serve the plugins over MCP, on standard input and output."""
    if not find_spec("mcp"):
        raise RelayError("MCP needs the `server` extra: install bang-relay[server].")
    from relay.protocols.mcp import serve_stdio

    config = read_config(
        config_file,
        plugins=plugins,
        only_these=bool(plugins),
        allow_hosts=allow_hosts,
        client_confirms=client_confirms,
        database=database,
    )
    asyncio.run(in_workspace(config, serve_stdio))


@app.command()
def prompt(
    plugins: options.Plugins = None,
    prompts: options.Prompts = None,
    database: options.DatabaseUrl = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Print the system prompt."""
    chosen = {"plugins": plugins, "only_these": bool(plugins)}
    config = read_config(config_file, **chosen, prompts=prompts, database=database)
    terminal.out(asyncio.run(in_workspace(config, lambda workspace: workspace.relay())).prompt())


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
        config_file,
        plugins=plugins,
        only_these=bool(plugins),
        allow_hosts=allow_hosts,
        yes=yes,
        database=database,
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
    async def ask(request: Request) -> Consent | bool:
        concern = request.question.concern if request.question else None
        answer = await terminal.confirm(str(request), request.effect, concern)
        return Consent.PERSON if answer and answer[0] else False

    async with opened(config) as workspace:
        relay = await workspace.relay()
        attached = [await relay.attach(read_file(p, config.limits), p.name) for p in files]
        line = with_handles(line, attached)
        caller = Caller(source="user", trail=trail_of([UserMessage(line, "")]))
        if dry_run:
            return await relay.preview(line, caller=caller)
        approve = config.yes or (ask if terminal.interactive() else None)
        return await relay.execute(line, approve=approve, caller=caller)
