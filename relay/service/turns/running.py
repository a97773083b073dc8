"""A turn that runs in this process, and how other processes hear of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field

from relay.assistant.assistant import Assistant, Event
from relay.conversation.conversation import Turn
from relay.conversation.messages import ModelMessage
from relay.conversation.turn import is_calling
from relay.errors import RelayError, UnavailableError
from relay.models.chunks import Prose
from relay.service.turns.stall import Stall
from relay.service.workspace import Workspace
from relay.store.conversations import StoredConversation
from relay.store.running_turns import PartialReply, RunningTurns

BEAT_SECONDS = 0.25


@dataclass(frozen=True)
class Listener:
    """For a caller that brings its own assistant, and wants each event."""

    assistant: Assistant
    tell: Callable[[Event | None], None]
    """None says that the turn has stalled, and that `RunningTurn.turn` has the reason."""


@dataclass(eq=False)
class RunningTurn:
    workspace: Workspace
    conversation: StoredConversation
    listener: Listener | None
    stall: Stall
    task: "asyncio.Task[None]" = field(init=False)
    accepted: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the input is committed, or the task has ended."""
    void: Turn | None = None
    """A retry that got no answer, after which the earlier version is shown again."""
    _pieces: list[str] = field(default_factory=list)
    _pieces_at: int = -1

    @property
    def draft(self) -> PartialReply:
        at = len(self.conversation.log.entries)
        return at, "".join(self._pieces) if self._pieces_at == at else ""

    async def assistant(self) -> Assistant:
        if self.listener:
            return self.listener.assistant
        conversation = self.conversation
        return await self.workspace.assistant(
            conversation.assistant, conversation.plugins_off, model=conversation.model
        )

    def hear(self, prose: Prose) -> None:
        messages = self.conversation.log.entries
        if self._pieces_at != len(messages):
            self._pieces, self._pieces_at = [], len(messages)
        # The last piece comes after its message is stored.
        if not isinstance(messages[-1], ModelMessage):
            self._pieces.append(prose.text)

    def accept(self) -> None:
        """The input is safe. From here on, what cannot be stored waits until it can."""
        self.conversation.retry = self.stall
        self.accepted.set()

    async def ended(self) -> None:
        """Raises if the turn has stalled, as that may last."""
        stalled = asyncio.create_task(self.stall.begun.wait())
        try:
            # Waiting never cancels: a client that hangs up leaves the turn running.
            await asyncio.wait([self.task, stalled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stalled.cancel()
        if self.task.done():
            return
        if self.stall.problem:
            raise UnavailableError(self.stall.problem)
        await self.ended()

    async def turn(self) -> Turn:
        await self.ended()
        self.check()
        if self.conversation.given_up:
            raise UnavailableError("This server is stopping. The turn goes on; read it later.")
        return self.void or Turn.last_of(self.conversation)

    def check(self) -> None:
        if self.task.done() and not self.task.cancelled() and (error := self.task.exception()):
            raise error

    def cancel(self) -> None:
        if not self.task.cancelling():
            self.stall.end()  # The record of a stop is small, and may fit where a reply did not.
            self.task.cancel()

    async def hand_over(self) -> None:
        """Let its calls finish, and leave the rest to whichever process looks next."""
        self.stall.abandon()
        while not self.task.done() and (
            not self.accepted.is_set() or is_calling(self.conversation.messages)
        ):
            await asyncio.wait([self.task], timeout=0.05)
        # One that is being stopped stays stopped.
        if not self.task.done() and not self.task.cancelling():
            self.conversation.given_up = True
            self.cancel()
        await asyncio.wait([self.task])


class Heartbeat:
    """One beat for all of a process's turns: their drafts go out, and requests to stop come in."""

    def __init__(self, store: RunningTurns) -> None:
        self._store = store
        self._turns: dict[RunningTurn, PartialReply | None] = {}
        self._beating: asyncio.Task[None] | None = None

    @property
    def count(self) -> int:
        return len(self._turns)

    def add(self, running: RunningTurn) -> None:
        self._turns[running] = None
        # In a context of its own, as it serves every user and not the one who came first.
        self._beating = self._beating or asyncio.create_task(self._beat(), context=Context())

    def remove(self, running: RunningTurn) -> None:
        del self._turns[running]
        if self._beating and not self._turns:
            self._beating.cancel()
            self._beating = None

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with suppress(RelayError):
                stopping = await self._store.asked_to_stop()
                for running in self._turns:
                    if running.conversation.id in stopping and running.accepted.is_set():
                        running.cancel()
                if self._store.database.is_shared:
                    await self._share()

    async def _share(self) -> None:
        drafts = {running: running.draft for running in self._turns}
        if new := {r.conversation.id: d for r, d in drafts.items() if d[1] and d != self._turns[r]}:
            self._turns.update(drafts)
            await self._store.share(new)
