"""A chat in the terminal: reading lines, showing turns, and asking for approval."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from pathlib import Path

import tzlocal

from relay.approval.consent import AllowOnly, Approve
from relay.assets import Asset
from relay.assistant.assistant import Event
from relay.calls.allow_list import AllowList
from relay.calls.request import Request
from relay.cli import terminal
from relay.cli.chat import questions
from relay.cli.chat.models import show_models, usage_line
from relay.cli.chat.report import report
from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import (
    Approval,
    Compaction,
    Decision,
    ModelMessage,
    Nested,
    Outcome,
    Progress,
    Stop,
    UserMessage,
)
from relay.conversation.turn import since
from relay.errors import ConflictError, RelayError, UnavailableError
from relay.files import read_file
from relay.models.chunks import Prose
from relay.models.model import Model, discovered_profile
from relay.service.workspace import Workspace
from relay.store.conversations import StoredConversation
from relay.text import clipped

_HELP = "Ctrl-C stops a reply. /attach FILE, /model, /continue, /new, /exit. Ctrl-D leaves."
_NOBODY_TO_ASK = "Not sent: there is nobody to ask. Approve writes with --allow or --yes."
_ALWAYS_ASKS = "Not sent: this needs a person's answer, and there is nobody to ask."
_NOBODY_TO_ANSWER = "There is nobody to answer the server's question, so the turn stays paused."


async def _approve_all(_: Request) -> bool:
    """Unlike a plain `True`, this lets the turn pause for a server's question."""
    return True


def _why_unanswered(asked: Approval) -> str:
    if asked.form:
        return _NOBODY_TO_ANSWER
    return _ALWAYS_ASKS if asked.needs_person else _NOBODY_TO_ASK


@contextmanager
def _cancelled_by_ctrl_c(task: asyncio.Task[Turn]) -> Iterator[None]:
    # Only the main thread gets signals, and only it may set a handler.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()
    before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


class ChatSession:
    def __init__(
        self,
        workspace: Workspace,
        conversation: StoredConversation | None,
        assistant: str | None,
        model: str,
        *,
        as_json: bool = False,
        allowed: AllowList | None = None,
    ) -> None:
        self._says_yes = workspace.config.yes and not allowed
        self._approve: Approve = AllowOnly(allowed) if allowed else None
        if self._says_yes:
            self._approve = _approve_all
        self._model, self._as_json = model, as_json
        self._error: str | None = None
        self._assistant = assistant or (conversation.assistant if conversation else None)
        self._workspace, self._conversation = workspace, conversation
        self._mid_line = self._direct = False
        self._attached: list[Asset] = []

    async def loop(self) -> None:
        editor = terminal.line_editor()
        if editor:
            terminal.note(_HELP, "dim")
        if self._conversation:
            await self._pick_up(self._conversation)
        while True:
            try:
                line = (await terminal.read_line(editor, "> ")).strip()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if line in ("/exit", "/quit"):
                return
            if line == "/new":
                self._conversation = None
            elif line == "/help":
                terminal.note(_HELP, "dim")
            elif line == "/model":
                await show_models(self._workspace.models, self._model)
            elif line.startswith("/model "):
                await self._switch(line.partition(" ")[2].strip())
            elif line.startswith("/attach "):
                try:
                    await self.attach(Path(line.partition(" ")[2].strip(" '\"")))
                except RelayError as error:
                    terminal.note(str(error), "red")
            elif line:
                await self.turn(None if line == "/continue" else line)

    async def _switch(self, name: str) -> None:
        try:
            await self._workspace.models.picked(name)
            if self._conversation:
                await self._workspace.pick_model(self._conversation.id, name)
        except RelayError as error:
            terminal.note(str(error), "red")
        else:
            self._model = name
            terminal.note(f"Now using {name}.", "dim")

    async def _pick_up(self, conversation: Conversation) -> None:
        """Show the last turn again, and finish it if it was paused or cut short."""
        for message in since(conversation.messages, UserMessage):
            if isinstance(message, UserMessage):
                terminal.note(f"> {message.text}", "dim")
            elif isinstance(message, ModelMessage) and message.text:
                terminal.note(message.text, "dim")
        if conversation.messages and not isinstance(conversation.messages[-1], Stop):
            await self.turn(None)

    async def attach(self, path: Path) -> None:
        """The file goes with the next message."""
        relay = await self._workspace.relay()
        asset = await relay.attach(read_file(path, relay.limits), path.name)
        self._attached.append(asset)
        terminal.note(f"Attached {asset}", "dim")

    async def answer(self, text: str | None) -> bool:
        """One turn for a program that exits after it. Returns whether it ended well."""
        start = len(self._conversation.messages) if self._conversation and text is not None else 0
        has_ended_well = await self.turn(text)
        if self._as_json:
            terminal.out(report(self._conversation, start, self._error))
        return has_ended_well

    async def turn(self, text: str | None) -> bool:
        """Run one turn through its approvals. Returns whether it ended well."""
        turn = await self._stoppable(text)
        while turn and turn.approval:
            if not (decision := await self._decision(turn.approval)):
                terminal.note(_why_unanswered(turn.approval), "red")
                return False
            turn = await self._stoppable(decision)
        if turn and (line := usage_line(turn)):
            self._note(line, "dim")
        if not turn or turn.status != "done":
            return False
        return not self._direct or all(result.status == "ok" for result in turn.results)

    async def _decision(self, asked: Approval) -> Decision | None:
        """None if nobody is there."""
        if asked.form:
            if not (answer := await questions.ask(asked.concern or "", asked.form)):
                return None
            is_given = answer.action == "accept"
            return asked.answer(answer.values) if is_given else asked.decline(answer.reason)
        if self._says_yes and not asked.needs_person:
            return asked.allow()
        reply = await terminal.confirm(
            asked.request,
            asked.effect,
            asked.concern,
            asked.summary,
            [row.summary for row in asked.rows],
            offers_always=bool(asked.grants),
        )
        return replace(reply, approval=asked.id) if reply else None

    async def _stoppable(self, message: str | Decision | None) -> Turn | None:
        task = asyncio.create_task(self._show_turn(message))
        try:
            with _cancelled_by_ctrl_c(task):
                return await task
        except asyncio.CancelledError:
            self._note("Stopped.", "yellow")
        except (ConflictError, UnavailableError) as error:
            self._error = str(error)
            self._note(self._error, "red")
        return None

    async def _show_turn(self, message: str | Decision | None) -> Turn:
        workspace = self._workspace
        conversation = self._conversation or await workspace.conversations.create(
            tzlocal.get_localzone(), (), self._assistant, model=self._model
        )
        self._conversation = conversation
        assistant = await workspace.assistant(
            conversation.assistant, conversation.plugins_off, model=self._model
        )
        files, self._attached = self._attached, []
        await self._warn_if_unseen(assistant.model, files)
        stream = assistant.stream(message, conversation, approve=self._approve, attachments=files)
        async with conversation.claimed(), aclosing(stream) as events:
            async for event in events:
                self._show(event)
        return Turn.last_of(conversation)

    async def _warn_if_unseen(self, model: Model, files: list[Asset]) -> None:
        has_image = any(file.content_type.startswith("image/") for file in files)
        if has_image and not (await discovered_profile(model)).sees_images:
            self._note("This model cannot see images. It can only pass them to a plugin.", "yellow")

    def _show(self, event: Event, indent: str = "") -> None:
        match event:
            case Nested():
                self._show(event.message, indent + "    ")
            case Prose(text) if not self._as_json:
                terminal.out(text, end="")
                self._mid_line = True
            case ModelMessage():
                self._end_line()
                self._direct = self._direct if indent else event.direct
                for call in event.calls:
                    written = (call.error and call.text) or str(call)
                    self._note(indent + clipped(written, 400), "cyan")
            case Outcome(status="ok") if self._direct and not indent and not self._as_json:
                terminal.out(event.text)
            case Outcome():
                ok, text = event.status == "ok", " ".join(event.text.split())
                summary = (
                    f"  {event.call.command} {event.status}: {clipped(text, 90 if ok else 600)}"
                )
                self._note(indent + summary, "dim" if ok else "red")
            case Progress() if event.status != "started":
                place = f"{event.item + 1}/{event.items} " if event.items > 1 else ""
                style = "dim" if event.status == "ok" else "red"
                self._note(f"{indent}  {place}{event.label}: {event.status}", style)
            case Compaction():
                self._note(
                    "The context window is full: the model no longer sees older parts.", "dim"
                )
            case Stop() if not indent:
                goes_on = terminal.interactive() and event.reason != "context_full"
                self._note(event.text + (" /continue goes on." if goes_on else ""), "red")

    def _note(self, text: str, style: str) -> None:
        self._end_line()
        terminal.note(text, style)

    def _end_line(self) -> None:
        if self._mid_line:
            terminal.out("")
        self._mid_line = False
