"""One run, from its first message to the notice of its answer. It can begin again at any point."""

import asyncio
import logging
import re
from dataclasses import dataclass, replace
from datetime import datetime

from relay.approval.consent import Consent
from relay.assets import Asset, Provenance, with_handles
from relay.calls.allow_list import WEBHOOK
from relay.calls.call import Caller
from relay.calls.request import Request
from relay.conversation.conversation import Turn
from relay.conversation.messages import Trigger, UserMessage
from relay.errors import ConflictError, NotFoundError, RelayError, UnavailableError
from relay.replies.content import file_asset
from relay.replies.truncation import excerpt
from relay.service.routines.definition import Routine, allow_list, notice
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.store.conversations import time_zone
from relay.store.db.database import Database
from relay.store.db.guard import RemovedError
from relay.store.routines.routines import StoredRoutine, StoredRoutines
from relay.store.routines.runs import BY_HAND, OPEN, UNSTARTED, RoutineRun, StoredRuns
from relay.text import clipped, encodable

MOST_FAILURES = 5
_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z0-9.+-]{1,60}")
_NOTICE_BYTES = 3500
UNSURE = "The relay was stopped while it sent the answer, so that may not have arrived."


@dataclass
class ActiveRun:
    run: RoutineRun
    stored: StoredRoutine
    workspace: Workspace
    turns: TurnRunner
    database: Database

    def __post_init__(self) -> None:
        self._routine, self._runs = Routine(**self.stored.definition), StoredRuns(self.database)
        self._zone = time_zone(self._routine.zone or "UTC")

    async def go(self) -> None:
        run = self.run
        if run.state not in OPEN:
            return
        try:
            if run.state == "sending":
                await self._runs.move(run.id, OPEN, state="done", problem=UNSURE, unread=True)
            elif run.state in UNSTARTED and not await self._may_begin():
                return
            elif run.state in UNSTARTED and self._routine.reminders:
                await self._end((run.body or b"").decode(), None)
            else:
                await self._converse()
        except (UnavailableError, RemovedError):
            raise
        except Exception as error:
            await self._end("", _explained(error))

    async def _may_begin(self) -> bool:
        """Not if the routine has been paused, deleted or given another trigger meanwhile."""
        stored = await StoredRoutines(self.database).get(id=self.stored.id)
        if stored and stored.paused and not self.run.key.startswith(BY_HAND):
            dropped = {"state": "failed", "body": None, "problem": "The routine was paused."}
            await self._runs.move(self.run.id, UNSTARTED, **dropped)
        run = await self._runs.get(self.run.id)
        return run is not None and run.state in OPEN

    async def _converse(self) -> None:
        id, workspace = self.run.id, self.workspace
        if self.run.state in UNSTARTED and not await self._begin():
            return
        await self.turns.settled(workspace, id)
        if self.turns.is_closing:
            await asyncio.Future()  # Until this is cancelled. Another process goes on with it.
        # Read before the messages, so that a decision in between counts as a change.
        changed_at = await self._runs.changed_at(id)
        try:
            turn = Turn.last_of(await workspace.conversations.get(id))
        except NotFoundError:
            await self._runs.move(id, OPEN, state="done", unread=False)
            return
        if turn.approval:
            was_told = self.run.paused_at == changed_at
            await self._runs.move(id, OPEN, state="paused", paused_at=changed_at, unread=True)
            if not was_told:
                await self._notify(f"{self._routine.name} is waiting for your approval.")
        elif turn.status == "interrupted" or not turn.conversation.trigger():
            # The user has stopped it or taken it over, and needs no notice.
            await self._runs.move(id, OPEN, state="done")
        else:
            await self._end(turn.text, _problem_of(turn))

    async def _begin(self) -> bool:
        routine, workspace = self._routine, self.workspace
        plugins = await workspace.plugins.current()
        off = [one.name for one in plugins if one.manifest.service == "routines"]
        began = datetime.fromtimestamp(self.run.made, self._zone)
        conversation = await workspace.conversations.create(
            self._zone,
            off,
            routine.assistant,
            self.run.id,
            routine.model,
            f"{routine.name}, {began.day} {began:%b %H:%M}",
            self.stored.id,
        )
        message = None
        while not conversation.messages:
            message = message or await self._message()
            try:
                await self.turns.start(workspace, conversation.id, message)
            except ConflictError:
                await asyncio.sleep(1)  # An earlier run has gone on after an approval.
                if not await self._may_begin():
                    return False
            conversation = await workspace.conversations.get(conversation.id)
        if await self._runs.move(self.run.id, OPEN, state="running", body=None):
            return True
        await self.turns.stop(workspace, conversation.id)  # The routine was deleted just now.
        return False

    async def _message(self) -> UserMessage:
        routine, workspace, limits = self._routine, self.workspace, self.workspace.config.limits
        trigger = Trigger(self.stored.id, allow_list(routine, (await workspace.relay()).engine))
        if not self.run.body:
            return UserMessage(routine.prompt, "", trigger=trigger)
        source = Provenance(WEBHOOK, "", private=False)
        like = Asset(
            name="", content_type="", data=b"", description="From a webhook", source=source
        )
        kind = self.run.content_type.partition(";")[0].strip().lower()
        body = file_asset(
            self.run.body, "body", kind if _MEDIA_TYPE.fullmatch(kind) else None, like
        )
        await workspace.assets.put(workspace.user, body, limits.asset_bytes)
        trigger = replace(trigger, body=encodable(excerpt(body, 0, limits.budget)))
        text = with_handles(routine.prompt, [body])
        return UserMessage(text, "", attachments=(body.label,), trigger=trigger)

    async def _end(self, answer: str, problem: str | None) -> None:
        """The notice is sent at most once, as only one process can move the run on to it."""
        id, name = self.run.id, self._routine.name
        if not await self._runs.move(id, set(OPEN) - {"sending"}, state="sending", body=None):
            return
        ending = f"{name} failed: {problem}" if problem else f"{name} is done."
        unsent = await self._notify(answer or ending)
        problem = problem or unsent
        await self._count(problem)
        state = "failed" if problem else "done"
        await self._runs.move(id, ["sending"], state=state, problem=problem, unread=True)

    async def _count(self, problem: str | None) -> None:
        routines = StoredRoutines(self.database)
        if not (stored := await routines.get(id=self.stored.id)):
            return
        failures = stored.failures + 1 if problem else 0
        if failures < MOST_FAILURES or stored.paused:
            await routines.update(stored.id, failures=failures)
            return
        reason = f"It was paused after {failures} failures in a row. The last: {problem}"
        await routines.update(stored.id, failures=failures, paused=reason, due=None, unarmed=False)
        await self._notify(f"{self._routine.name}: {reason}")

    async def _notify(self, text: str) -> str | None:
        """Returns why it failed."""
        if not self._routine.notify:
            return None

        async def approve(request: Request) -> Consent | bool:
            """The user wrote this call, and only its text comes from the run."""
            return Consent.ROUTINE if request.effect != "destructive" else False

        caller = Caller(user=self.run.user, now=datetime.now(self._zone), conversation=self.run.id)
        try:
            relay = await self.workspace.relay()
            call = notice(self._routine.notify, _shortened(text), relay.engine)
            result = await relay.execute(call, approve=approve, caller=caller)
        except RemovedError:
            raise
        except Exception as error:
            return f"The answer was not sent: {_explained(error)}"
        if result.status != "ok":
            return f"The answer was not sent: {clipped(result.text, 300)}"
        return None


def _shortened(text: str) -> str:
    """Push services count bytes, and ntfy takes 4,096."""
    data = encodable(text).encode()
    if len(data) <= _NOTICE_BYTES:
        return text
    return data[:_NOTICE_BYTES].decode(errors="ignore") + "…"


def _explained(error: Exception) -> str:
    if isinstance(error, RelayError):
        return str(error)
    logging.getLogger("relay").error("A routine failed", exc_info=error)
    return "It failed; the server's log has the cause."


def _problem_of(turn: Turn) -> str | None:
    """A run has failed if it stopped, or if its last call did. The user's own no is no failure."""
    if turn.status != "done":
        return clipped(turn.reason or turn.status, 300)
    last = turn.results[-1] if turn.results else None
    if last and last.status in ("failed", "invalid", "unknown"):
        return clipped(f"{last.call.plugin} {last.call.command}: {last.text}", 300)
    return None
