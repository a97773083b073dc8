"""Hands what is due to DBOS, and takes the calls of its workflows."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from relay.service.jobs.background import Background
from relay.service.removals import Removals
from relay.service.routines.definition import Routine
from relay.service.routines.manager import coming
from relay.service.routines.reminders import LATEST, add_due_reminders
from relay.service.routines.run import ActiveRun
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.store.db.guard import RemovedError
from relay.store.routines.routines import StoredRoutines
from relay.store.routines.runs import StoredRuns

REMINDER_SECONDS = 5
# DBOS is told of a tick only this long before, so that it can rest between ticks.
_AHEAD_SECONDS = 15


class Dispatcher:
    def __init__(
        self,
        background: Background,
        turns: TurnRunner,
        removals: Removals,
        workspace_of: Callable[[str], Workspace],
    ) -> None:
        self._background, self._turns, self._removals = background, turns, removals
        self._workspace_of, self._database = workspace_of, background.database
        self._routines, self._runs = StoredRoutines(self._database), StoredRuns(self._database)
        background.workers["relay.service.routines.workflows"] = self

    async def look(self) -> None:
        soon = time.time() + _AHEAD_SECONDS
        if not await self._runs.has_work(soon):
            return
        executor = await self._background.executor()
        # Imported late, as DBOS is slow to load.
        from relay.service.routines import workflows

        unarmed, runs = await self._routines.to_arm(soon), await self._runs.to_queue()
        # Enqueued before it is marked, so that no crash can lose it.
        await asyncio.to_thread(workflows.enqueue, unarmed, runs)
        if unarmed:
            await self._routines.mark_armed(unarmed)
        for run in runs:
            await self._runs.move(run.id, ["new"], state="queued")
        await executor.tend(workflows.NAMES)

    async def look_for_reminders(self) -> None:
        for routine in await self._routines.with_reminders_around(datetime.now(UTC), LATEST):
            await add_due_reminders(routine, self._workspace_of(routine.user).memory, self._runs)

    async def tick(self, routine: str, due: float) -> None:
        """The next time is counted from now, so a downtime is made up for only once."""
        if stored := await self._routines.get(id=routine, due=due):
            [following] = coming(Routine(**stored.definition), 1, after=due)
            await self._runs.tick(stored.user, routine, due, following.timestamp())

    async def carry_out(self, run: str) -> None:
        found = await self._runs.get(run)
        stored = found and await self._routines.get(id=found.routine)
        if found and stored:
            with suppress(RemovedError):
                async with self._removals.acting_for(found.user):
                    workspace = self._workspace_of(found.user)
                    await ActiveRun(found, stored, workspace, self._turns, self._database).go()
