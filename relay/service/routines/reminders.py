"""Makes a run of each reminder whose time has come."""

from datetime import date, datetime, time, timedelta

from relay.memory import Memory
from relay.plugins.tasks.store import Tasks
from relay.store.conversations import time_zone
from relay.store.routines.routines import StoredRoutine
from relay.store.routines.runs import StoredRuns

_MORNING = time(8)
# Shorter than the time for which runs are kept, or a reminder would be sent again.
LATEST = timedelta(days=2)


async def add_due_reminders(routine: StoredRoutine, memory: Memory, runs: StoredRuns) -> None:
    now = datetime.now(time_zone(routine.definition["zone"]))
    due = {}
    for task in (await Tasks(memory).page("reached", now, limit=None))[0]:
        if isinstance(task.due, datetime):
            moment = task.due
        else:
            moment = datetime.combine(task.due or date.min, _MORNING, now.tzinfo)
        # What was overdue when the routine was made would come as a flood.
        if now - LATEST < moment <= now and moment.timestamp() >= routine.made:
            due[f"reminder {task.id} {moment.timestamp()}"] = task.name
    for key in sorted(due.keys() - await runs.keys_among(routine.id, list(due))) if due else ():
        await runs.add(routine.user, routine.id, key, due[key].encode(errors="replace"))
