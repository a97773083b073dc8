"""Runs turns in the background, so that they outlive the request that began them."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from relay.assistant import Assistant, Event, Input
from relay.conversation import Turn
from relay.core.assets import Asset
from relay.core.chunks import Prose
from relay.core.errors import ConflictError, RelayError
from relay.core.messages import Message, ModelMessage, Stop
from relay.core.turn import abandoned
from relay.models.model import Model
from relay.store.conversations import StoredConversation
from relay.workspace.workspace import Workspace

_GRACE_SECONDS = 5
# Another process's messages are found by looking, this often.
_LOOK_SECONDS = 2
_log = logging.getLogger("relay")


@dataclass(frozen=True)
class Listening:
    """For a caller that brings its own assistant, and wants each event."""

    assistant: Assistant
    tell: Callable[[Event], None]


@dataclass
class Running:
    conversation: StoredConversation
    listening: Listening | None
    task: "asyncio.Task[None]" = field(init=False)
    accepted: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the input is committed, or the task has ended."""
    draft: list[str] = field(default_factory=list)
    """The reply so far, which will be message number `draft_at`."""
    draft_at: int = -1

    async def turn(self) -> Turn:
        # Waiting never cancels: a client that hangs up leaves the turn running.
        await asyncio.wait([self.task])
        self.check()
        return Turn.last_of(self.conversation)

    def check(self) -> None:
        if self.task.done() and not self.task.cancelled() and (error := self.task.exception()):
            raise error


@dataclass(frozen=True)
class View:
    """A conversation at one moment."""

    messages: Sequence[Message]
    draft: str
    running: bool
    progress: tuple[str, float | None] | None


class Turns:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self.model = model
        self._workspace = workspace
        self._running: dict[str, Running] = {}
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._progress: tuple[str, float | None] | None = None
        self._closing = False

    def is_running(self, key: str) -> bool:
        return key in self._running

    async def start(
        self,
        key: str,
        message: Input,
        attachments: Sequence[Asset] = (),
        listening: Listening | None = None,
    ) -> Running:
        """Returns once the input is committed."""
        conversation = await self._workspace.conversations.get(key)
        # A turn that has just paused may still be clearing up.
        if (before := self._running.get(key)) and Turn.last_of(conversation).approval:
            await asyncio.wait([before.task], timeout=1)
        if key in self._running:
            raise ConflictError("A reply is still being written; wait for it, or stop it.")
        running = self._running[key] = Running(conversation, listening)
        running.task = asyncio.create_task(self._run(running, message, attachments))
        running.task.add_done_callback(lambda _: self._ended(running))
        await running.accepted.wait()
        running.check()
        return running

    async def stop(self, key: str) -> None:
        if running := self._running.get(key):
            await running.accepted.wait()
            if not running.task.cancelling():
                running.task.cancel()
            await asyncio.wait([running.task])

    async def settled(self, key: str) -> None:
        if running := self._running.get(key):
            await asyncio.wait([running.task])

    async def recover(self, key: str) -> None:
        """Finish a turn that a crash cut short."""
        messages = (await self._workspace.conversations.get(key)).messages
        if messages and not isinstance(messages[-1], Stop):
            with suppress(RelayError):
                await self.start(key, None)
        else:
            await self._workspace.conversations.update(key, running=False)

    def end_streams(self) -> None:
        self._closing = True
        self._wake(*self._watchers)

    async def close(self) -> None:
        self.end_streams()
        if tasks := [running.task for running in self._running.values()]:
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        await asyncio.gather(*map(self.stop, list(self._running)))

    def report(self, text: str, done: float | None) -> None:
        """How far the model's download is. Watchers see it at their next look."""
        self._progress = text, done

    async def follow(self, conversation: StoredConversation) -> AsyncGenerator[View]:
        changed, key = asyncio.Event(), conversation.id
        self._watchers.setdefault(key, set()).add(changed)
        try:
            while not self._closing:
                changed.clear()
                if not (running := self._running.get(key)):
                    await conversation.refresh()
                    yield View(
                        conversation.messages, "", running=key in self._running, progress=None
                    )
                else:
                    messages = running.conversation.messages[:]
                    draft = "".join(running.draft) if running.draft_at == len(messages) else ""
                    yield View(messages, draft, running=True, progress=self._progress)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), 0.5 if running else _LOOK_SECONDS)
        finally:
            self._watchers[key].discard(changed)
            if not self._watchers[key]:
                del self._watchers[key]

    async def _run(self, running: Running, message: Input, attachments: Sequence[Asset]) -> None:
        async with running.conversation.claimed():
            await self._answer(running, message, attachments)

    async def _answer(self, running: Running, message: Input, attachments: Sequence[Asset]) -> None:
        conversation, store = running.conversation, self._workspace.conversations
        listening, approve = running.listening, self._workspace.host.approve
        assistant = (
            listening.assistant
            if listening
            else await self._workspace.assistant(self.model, conversation.plugins_off)
        )
        # Marked before the input is stored, so that no crash can fall between the two.
        await store.update(conversation.id, running=True)
        try:
            if message is None:
                running.accepted.set()  # There is no input to lose.
            stream = assistant.stream(
                message, conversation, approve=approve, attachments=attachments
            )
            async with aclosing(stream) as events:
                async for event in events:
                    if isinstance(event, Prose):
                        if running.draft_at != len(conversation.messages):
                            running.draft, running.draft_at = [], len(conversation.messages)
                        # The last piece comes after its message is stored.
                        if not isinstance(conversation.messages[-1], ModelMessage):
                            running.draft.append(event.text)
                    if isinstance(event, Prose | ModelMessage):
                        self._progress = None
                    if listening and not isinstance(event, Turn):
                        listening.tell(event)
                    running.accepted.set()
                    self._wake(conversation.id)
        except Exception as error:
            if not running.accepted.is_set() or isinstance(error, ConflictError):
                raise
            # Nobody may be waiting, so the conversation itself must say what happened.
            known = isinstance(error, RelayError)
            _log.error("A turn failed", exc_info=not known)
            text = str(error) if known else "The turn failed; the server's log has the cause."
            await conversation.append(*abandoned(conversation.messages), Stop("model_error", text))
        finally:
            with suppress(RelayError):
                await store.update(conversation.id, running=False)

    def _ended(self, running: Running) -> None:
        del self._running[running.conversation.id]
        if not running.task.cancelled():
            running.task.exception()  # Retrieved, as there may be nobody left to raise it to.
        running.accepted.set()
        self._wake(running.conversation.id)

    def _wake(self, *keys: str) -> None:
        for changed in (changed for key in keys for changed in self._watchers.get(key, ())):
            changed.set()
