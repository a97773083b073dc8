"""Runs turns in the background, so that they outlive the request that began them."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo

from relay.assets import Asset
from relay.assistant.assistant import Input
from relay.assistant.model_step import INTERRUPTED
from relay.conversation.conversation import Turn
from relay.conversation.messages import ModelMessage, Stop, Switch, stamped
from relay.conversation.turn import abandoned
from relay.conversation.versions import MessageLog, Retry
from relay.errors import ConflictError, RelayError, UnavailableError
from relay.models.chunks import Prose
from relay.service.removals import Removals
from relay.service.turns.followers import QUIET_SECONDS, Followers
from relay.service.turns.running import BEAT_SECONDS, Heartbeat, Listener, RunningTurn
from relay.service.turns.stall import Stall
from relay.service.workspace import Workspace
from relay.store.conversations import StoredConversation
from relay.store.db.guard import RemovedError
from relay.store.running_turns import RunningTurns

_GRACE_SECONDS = 5
# A turn that has just ended elsewhere may still be clearing up.
_CLAIM_SECONDS = 1
_PIECES_A_SECOND = 1000
_log = logging.getLogger("relay")


@dataclass(frozen=True)
class View:
    """A conversation at one moment."""

    log: MessageLog
    draft: str
    running: bool
    progress: tuple[str, float | None] | None = None


class TurnRunner:
    def __init__(self, store: RunningTurns, removals: Removals) -> None:
        self._removals = removals
        self._store, self._heartbeat = store, Heartbeat(store)
        self._followers = Followers(store.stamps)
        self._running: dict[str, RunningTurn] = {}
        self._progress: tuple[str, float | None] | None = None
        self.is_closing = False

    async def is_running(self, key: str) -> bool:
        return key in self._running or (await self._store.state(key))[0]

    def problem(self, key: str) -> str | None:
        """Why a turn in this process has to wait."""
        return self._running[key].stall.problem if key in self._running else None

    async def start(
        self,
        workspace: Workspace,
        key: str,
        message: Input | Retry,
        attachments: Sequence[Asset] = (),
        listener: Listener | None = None,
        *,
        recovering: bool = False,
        zone: tzinfo | None = None,
    ) -> RunningTurn:
        """Returns once the input is committed."""
        # Its messages are read once it is claimed.
        conversation = await workspace.conversations.get(key, with_messages=False)
        conversation.zone = zone or conversation.zone
        if message is None and not recovering:
            # Found any later, a missing model would end a paused turn.
            await workspace.models.picked(conversation.model)
        if before := self._running.get(key):
            await conversation.refresh()
            if Turn.last_of(conversation).approval:
                await asyncio.wait([before.task], timeout=_CLAIM_SECONDS)
        if self.is_closing:
            raise UnavailableError("This server is stopping; try again.")
        if key in self._running:
            if problem := self.problem(key):
                raise UnavailableError(problem)
            raise ConflictError("A reply is still being written; wait for it, or stop it.")

        def announce() -> None:
            self._followers.wake(key)
            if listener:
                listener.tell(None)

        running = RunningTurn(workspace, conversation, listener, Stall(announce))
        self._running[key] = running
        running.task = asyncio.create_task(self._run(running, message, attachments, recovering))
        running.task.add_done_callback(lambda _: self._ended(running))
        self._heartbeat.add(running)
        await running.accepted.wait()
        running.check()
        return running

    async def switch(self, workspace: Workspace, key: str, seq: int) -> None:
        """Shows another version of a turn."""
        conversation = await workspace.conversations.get(key)
        async with conversation.claimed(_CLAIM_SECONDS):
            await conversation.append(Switch(seq, time=datetime.now(conversation.zone)))
        self._followers.wake(key)

    async def stop(self, workspace: Workspace, key: str) -> None:
        """On whichever process it runs."""
        await workspace.conversations.get(key, with_messages=False)
        if running := self._running.get(key):
            await running.accepted.wait()
            running.cancel()
            await running.ended()
        else:
            await self._store.ask_to_stop(key)
            await self.settled(workspace, key)

    async def settled(self, workspace: Workspace, key: str) -> None:
        while not self.is_closing and await self.is_running(key):
            if running := self._running.get(key):
                await running.ended()
            else:
                await asyncio.sleep(BEAT_SECONDS)
                await asyncio.shield(self.recover(workspace, key))

    async def recover(self, workspace: Workspace, key: str) -> None:
        """Take up a turn if its process is gone."""
        async with self._store.database.locked(key) as is_free:
            is_orphan = is_free and (await self._store.state(key))[0]
        if is_orphan:
            with suppress(RelayError):
                await self.start(workspace, key, None, recovering=True)

    async def close(self) -> None:
        self.is_closing = True
        self._followers.wake_all()
        if tasks := [running.task for running in self._running.values()]:
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        await asyncio.gather(*(running.hand_over() for running in self._running.values()))

    def report(self, text: str, done: float | None) -> None:
        """How far the model's download is. Followers see it at their next look."""
        self._progress = text, done

    async def follow(self, conversation: StoredConversation) -> AsyncGenerator[View]:
        with self._followers.watch(conversation.id) as changed:
            while not self.is_closing:
                changed.clear()
                yield (view := await self._view(conversation))
                if view.draft:
                    # A busy server sends prose in larger pieces, and keeps time for first words.
                    await asyncio.sleep(self._heartbeat.count / _PIECES_A_SECOND)
                with suppress(TimeoutError):
                    async with asyncio.timeout(BEAT_SECONDS if view.running else QUIET_SECONDS):
                        await changed.wait()

    async def _view(self, conversation: StoredConversation) -> View:
        if starting := self._running.get(conversation.id):
            # Asking the database meanwhile would only delay the commit that this waits for.
            await starting.accepted.wait()
        running = self._running.get(conversation.id)
        if running and running.accepted.is_set():
            problem = running.stall.problem
            progress = (problem, None) if problem else self._progress
            return View(running.conversation.log, running.draft[1], True, progress)
        # In this order, a turn that is seen to have ended has all its messages.
        is_running, draft = await self._store.state(conversation.id)
        await conversation.refresh()
        is_current = draft and draft[0] == len(conversation.log.entries)
        return View(conversation.log, draft[1] if draft and is_current else "", is_running)

    async def _run(
        self,
        running: RunningTurn,
        message: Input | Retry,
        attachments: Sequence[Asset],
        recovering: bool,
    ) -> None:
        conversation, store = running.conversation, self._store
        async with (
            self._removals.acting_for(conversation.user),
            conversation.claimed(0 if recovering else _CLAIM_SECONDS),
        ):
            is_orphan, _ = await store.state(conversation.id)
            if not recovering:
                # Marked before the input is stored, so that no crash can fall between the two.
                await store.mark(conversation.id, running=True)
            is_over = True
            try:
                stopped = any(isinstance(last, Stop) for last in conversation.messages[-1:])
                if not recovering or (is_orphan and not stopped):
                    if isinstance(message, Retry):
                        message = conversation.log.retry()
                    await self._persist(running, message, attachments)
            except Exception:
                # What was begun and not ended stays marked, for a process to take up.
                is_over = not is_orphan and not running.accepted.is_set()
                raise
            finally:
                if is_over and not conversation.given_up:
                    with suppress(RelayError):
                        await self._fall_back(running)
                    with suppress(RelayError):
                        await store.mark(conversation.id, running=False)

    async def _fall_back(self, running: RunningTurn) -> None:
        conversation = running.conversation
        if running.accepted.is_set() and (back := conversation.log.fallback()):
            running.void, conversation.retry = Turn.last_of(conversation), None
            await conversation.append(stamped(back, datetime.now(conversation.zone)))

    async def _persist(
        self, running: RunningTurn, message: Input, attachments: Sequence[Asset]
    ) -> None:
        """A message waits in `append`. After another failure to store, the step is repeated."""
        conversation = running.conversation
        while True:
            try:
                return await self._answer(running, message, attachments)
            except UnavailableError as error:
                if not running.accepted.is_set() or running.task.cancelling():
                    raise
                try:
                    await running.stall.wait(error)
                except asyncio.CancelledError:
                    await conversation.append(*abandoned(conversation.messages), INTERRUPTED)
                    raise
            message, attachments = None, ()

    async def _answer(
        self, running: RunningTurn, message: Input, attachments: Sequence[Asset]
    ) -> None:
        conversation, listener = running.conversation, running.listener
        try:
            if message is None:
                running.accept()  # There is no input to lose.
            assistant, approve = await running.assistant(), running.workspace.host.approve
            stream = assistant.stream(
                message, conversation, approve=approve, attachments=attachments
            )
            async with aclosing(stream) as events:
                async for event in events:
                    if isinstance(event, Prose):
                        running.hear(event)
                    if isinstance(event, Prose | ModelMessage):
                        self._progress = None
                    if listener and not isinstance(event, Turn):
                        listener.tell(event)
                    running.accept()
                    self._followers.wake(conversation.id)
        except Exception as error:
            cannot_store = isinstance(error, ConflictError | RemovedError | UnavailableError)
            if cannot_store or not running.accepted.is_set():
                raise
            # Nobody may be waiting, so the conversation itself must say what happened.
            known = isinstance(error, RelayError)
            _log.error("A turn failed", exc_info=not known)
            text = str(error) if known else "The turn failed; the server's log has the cause."
            await conversation.append(*abandoned(conversation.messages), Stop("model_error", text))

    def _ended(self, running: RunningTurn) -> None:
        del self._running[running.conversation.id]
        self._heartbeat.remove(running)
        if not running.task.cancelled():
            running.task.exception()  # Retrieved, as there may be nobody left to raise it to.
        running.accepted.set()
        self._followers.wake(running.conversation.id)
