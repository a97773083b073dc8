"""The chat in the terminal."""

import asyncio
import signal
from contextlib import aclosing
from pathlib import Path

from relay import loading
from relay.assistant import Assistant, Event, Prose
from relay.cli import terminal
from relay.conversation import Conversation, Turn
from relay.core.assets import Asset, with_attachments
from relay.core.errors import RelayError
from relay.core.messages import Compaction, Decision, ModelMessage, Outcome, Stop
from relay.core.names import clipped

_HELP = "Ctrl-C stops a reply. /attach FILE, /continue, /new, /exit. Ctrl-D leaves."
_NOBODY_TO_ASK = "Not sent: there is nobody to ask. Pass --yes to approve writes."


class Chat:
    def __init__(self, assistant: Assistant, conversation: Conversation, *, yes: bool) -> None:
        self._assistant, self._conversation = assistant, conversation
        self._approve = yes or None
        self._mid_line = self._direct = False
        self._attached: list[Asset] = []

    async def loop(self) -> None:
        editor = terminal.line_editor()
        if editor:
            terminal.note(_HELP, "dim")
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
                self._conversation = Conversation()
            elif line == "/help":
                terminal.note(_HELP, "dim")
            elif line.startswith("/attach "):
                try:
                    await self.attach(Path(line.partition(" ")[2].strip(" '\"")))
                except RelayError as error:
                    terminal.note(str(error), "red")
            elif line:
                await self.turn(None if line == "/continue" else line)

    async def attach(self, path: Path) -> None:
        """The file goes with the next message."""
        relay = self._assistant.relay
        asset = await relay.attach(loading.read_file(path, relay.limits), path.name)
        self._attached.append(asset)
        terminal.note(f"Attached {asset}", "dim")

    async def turn(self, text: str | None) -> bool:
        """Run one turn through its approvals. Returns whether it ended well."""
        if text is not None:
            text, self._attached = with_attachments(text, self._attached), []
        turn = await self._stoppable(text)
        while turn and turn.approval:
            asked = turn.approval
            answer = await terminal.confirm(asked.request, asked.effect, asked.concern)
            if answer is None:
                terminal.note(_NOBODY_TO_ASK, "red")
                return False
            turn = await self._stoppable(Decision(asked.id, *answer))
        if not turn or turn.status != "done":
            return False
        return not self._direct or all(result.status == "ok" for result in turn.results)

    async def _stoppable(self, message: str | Decision | None) -> Turn | None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(self._show_turn(message))
        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            await task
        except asyncio.CancelledError:
            self._note("Stopped.", "yellow")
            return None
        finally:
            signal.signal(signal.SIGINT, before)
        return Turn.last_of(self._conversation)

    async def _show_turn(self, message: str | Decision | None) -> None:
        stream = self._assistant.stream(message, self._conversation, approve=self._approve)
        async with aclosing(stream) as events:
            async for event in events:
                self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case Prose(text):
                terminal.out(text, end="")
                self._mid_line = True
            case ModelMessage():
                self._end_line()
                self._direct = event.direct
                for call in event.calls:
                    self._note(clipped(call.text if call.error else str(call), 400), "cyan")
            case Outcome(status="ok") if self._direct:
                terminal.out(event.text)
            case Outcome():
                ok, text = event.status == "ok", " ".join(event.text.split())
                summary = (
                    f"  {event.call.command} {event.status}: {clipped(text, 90 if ok else 600)}"
                )
                self._note(summary, "dim" if ok else "red")
            case Compaction():
                self._note(
                    "The context window is full: the model no longer sees older parts.", "dim"
                )
            case Stop():
                goes_on = terminal.interactive() and event.reason != "context_full"
                self._note(event.text + (" /continue goes on." if goes_on else ""), "red")

    def _note(self, text: str, style: str) -> None:
        self._end_line()
        terminal.note(text, style)

    def _end_line(self) -> None:
        if self._mid_line:
            terminal.out("")
        self._mid_line = False
