"""The commands that use plugins without a model."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.approval.consent import AllBut, Consent, Verdict
from relay.approval.trail import trail_of
from relay.assets import with_handles
from relay.calls.call import Caller
from relay.calls.form import Answer
from relay.calls.request import Request
from relay.calls.times import local_now
from relay.cli import options, terminal
from relay.cli.chat import questions
from relay.cli.options import with_installation
from relay.conversation.messages import UserMessage
from relay.files import read_file

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()


@app.command()
@with_installation("plugins", "prompts", only_these=True)
async def prompt(installation: "Installation") -> None:
    """Print the system prompt."""
    terminal.out((await installation.owner.relay()).prompt())


@app.command()
@with_installation("plugins", "allow_hosts", "yes", only_these=True)
async def call(
    installation: "Installation",
    line: Annotated[str, Argument(help="A call in single quotes: '!tasks list-tasks limit=3'.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Print the request; send nothing.")] = False,
    attach: options.Attachments = None,
) -> None:
    """Run one call and print its result."""
    # Imported late, as the database is slow to load.
    from relay.service.ticketed_calls import resumed

    relay = await installation.owner.relay()
    attached = [await relay.attach(read_file(p, relay.limits), p.name) for p in attach or ()]
    # Shells treat `!` specially, so it may be left out.
    line = with_handles(f"!{line}" if line[:1].isalnum() else line, attached)
    trail, now = trail_of([UserMessage(line, "")]), local_now()
    caller = Caller(source="user", trail=trail, now=now, takes_questions=terminal.interactive())
    if dry_run:
        result = await relay.preview(line, caller=caller)
    else:
        approve = installation.config.yes or (_ask if terminal.interactive() else None)
        result = await relay.execute(line, approve=approve, caller=caller)
    while (form := result.form) and result.request:
        answer = await questions.ask(f"{result.call.plugin} asks: {form.message}", form)
        digest = result.request.digest
        result = await resumed(relay, line, caller, digest, answer or Answer(form, "cancel"))
    if dry_run and result.request:
        terminal.out(str(result.request))
    elif result.status == "pending":
        terminal.note(f"{result.request}\n\n{result.text} Pass --yes to give it.", "red")
        raise typer.Exit(1)
    else:
        terminal.out(result.text)
        raise typer.Exit(0 if result.status == "ok" else 1)


async def _ask(request: Request) -> Verdict:
    concern = request.question.concern if request.question else None
    parts = [part.request.summary for part in request.parts]
    answer = await terminal.confirm(str(request), request.effect, concern, request.summary, parts)
    if not answer or not answer.approve:
        return False
    return AllBut(answer.skip) if answer.skip else Consent.PERSON
