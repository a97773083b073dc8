"""The command that chats in the terminal."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.cli.options import with_installation
from relay.models import local
from relay.models.model import name_of

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()

_SMALL_MODEL = (
    "Using SmolLM2-1.7B, a small model that runs on this machine and makes mistakes. "
    "For a better one: --model NAME --base-url URL, or --model local:FILE.gguf."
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
    attach: options.Attachments = None,
) -> None:
    """Chat in the terminal."""
    from relay.cli.chat_session import ChatSession
    from relay.service.agents.runner import LOOK_SECONDS

    if resume and assistant:
        raise typer.BadParameter("A conversation keeps its assistant; leave out --assistant.")
    workspace = installation.owner
    await workspace.assistant(assistant)  # Faults come before the first prompt.
    if name_of(installation.models.usual) == local.DEFAULT:
        terminal.note(_SMALL_MODEL, "dim")
    if resume == "last" and (newest := await workspace.conversations.search(limit=1)):
        resume = newest[0].id
    conversation = await workspace.conversations.get(resume) if resume else None
    session = ChatSession(workspace, conversation, assistant)
    for path in attach or ():
        await session.attach(path)
    if message is not None:
        raise typer.Exit(0 if await session.turn(message) else 1)
    if (await workspace.plugins.current()).find("memory"):
        installation.periodic.every(LOOK_SECONDS, installation.agents.look)
    await session.loop()
