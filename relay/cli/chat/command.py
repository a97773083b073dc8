"""The command that chats in the terminal."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.models import local
from relay.models.model import name_of

if TYPE_CHECKING:
    from relay.calls.allow_list import AllowList
    from relay.cli.chat.session import ChatSession
    from relay.service.installation import Installation

app = typer.Typer()

_SMALL_MODEL = (
    f"Using {local.DEFAULT.rpartition('/')[2]}, a small model that runs on this machine "
    "and makes mistakes. For a better one: --model NAME --base-url URL."
)


@app.command()
@with_installation("plugins", *options.MODEL, "allow_hosts", "yes", "prompts", only_these=True)
async def chat(
    installation: "Installation",
    message: Annotated[str | None, Argument(help="Answer this and exit.")] = None,
    resume: Annotated[
        str | None,
        Option("--resume", metavar="ID", help="Go on with a conversation, or the `last`."),
    ] = None,
    assistant: Annotated[
        str | None, Option("--assistant", metavar="NAME", help="One that is loaded or installed.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        Option("--allow", metavar="'PLUGIN COMMAND'", help="Approve only this write. Repeats."),
    ] = None,
    attach: options.Attachments = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the answer and each call's status as JSON.")
    ] = False,
) -> None:
    """Chat in the terminal."""
    from relay.cli.chat.report import report
    from relay.service.agents.runner import LOOK_SECONDS

    if resume and assistant:
        raise typer.BadParameter("A conversation keeps its assistant; leave out --assistant.")
    if as_json and message is None and not resume:
        raise typer.BadParameter("--json reports on one turn; give a MESSAGE, or --resume.")
    try:
        allowed = await _allow_list(installation, allow) if allow else None
        session = await _session(installation, message, resume, assistant, allowed, as_json=as_json)
        for path in attach or ():
            await session.attach(path)
        if message is not None or as_json:
            raise typer.Exit(0 if await session.answer(message) else 1)
    except RelayError as error:
        if as_json:
            terminal.out(report(None, 0, str(error)))
        raise
    if (await installation.owner.plugins.current()).find("memory"):
        installation.periodic.every(LOOK_SECONDS, installation.agents.look)
    await session.loop()


async def _allow_list(installation: "Installation", lines: list[str]) -> "AllowList":
    from relay.calls.allow_list import AllowList, allowed_in

    engine = (await installation.owner.relay()).engine
    entries = allowed_in(lines, engine.catalog, engine.limits)
    for one in entries:
        entry = engine.catalog.get(one.plugin, one.command)
        if entry and entry.command.effect == "destructive":
            warning = f"`{one.plugin} {one.command}` cannot be undone, so it always asks."
            terminal.note(warning, "yellow")
    if installation.config.yes:
        terminal.note("With --allow, `yes` does not apply: other writes ask.", "yellow")
    return AllowList(entries, sources=None)


async def _session(
    installation: "Installation",
    message: str | None,
    resume: str | None,
    assistant: str | None,
    allowed: "AllowList | None",
    *,
    as_json: bool,
) -> "ChatSession":
    from relay.cli.chat.models import choose_first
    from relay.cli.chat.session import ChatSession

    workspace, models = installation.owner, installation.models
    if resume == "last":
        newest = await workspace.conversations.search(limit=1000)
        resume = next((one.id for one in newest if not one.routine), resume)
    conversation = await workspace.conversations.get(resume) if resume else None
    is_named = "model" in installation.config.flags
    model = conversation.model if conversation and not is_named else None
    # A call that the person writes needs no model.
    if terminal.interactive() and not as_json and not (message or "").lstrip().startswith("!"):
        try:
            model = await choose_first(workspace.model_manager) or model
        except EOFError:
            raise typer.Exit(1) from None
    model = model or models.usual_name
    if model not in models.names:
        advice = "Name the model to go on with, with --model and any --base-url."
        raise RelayError(f"This conversation's model, `{model}`, is not available. {advice}")
    ready = await workspace.assistant(assistant, model=model)  # Faults come before any prompt.
    if name_of(ready.model) == local.DEFAULT:
        terminal.note(_SMALL_MODEL, "dim")
    if conversation:
        await workspace.pick_model(conversation.id, model)
    return ChatSession(workspace, conversation, assistant, model, as_json=as_json, allowed=allowed)
