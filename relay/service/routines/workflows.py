"""Ticks and runs as DBOS workflows.

A tick is a delayed workflow, which stores the time of the tick after it. DBOS's own
schedules would either skip the ticks of a downtime or make up for every one.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from itertools import count
from typing import Any, Protocol

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

from relay.errors import UnavailableError
from relay.service.jobs.executor import current
from relay.service.periodic import backoff
from relay.store.routines.routines import StoredRoutine
from relay.store.routines.runs import RoutineRun

NAMES = ("relay.tick", "relay.run")
_TICKS, _RUNS = "relay-ticks", "relay-runs"
QUEUES = {
    _TICKS: {"worker_concurrency": 4, "polling_interval_sec": 0.5},
    # Each routine is a partition, so its runs take turns.
    _RUNS: {"worker_concurrency": 16, "partition_concurrency": 1, "polling_interval_sec": 0.5},
}


class RoutineWorker(Protocol):
    async def tick(self, routine: str, due: float) -> None: ...

    async def carry_out(self, run: str) -> None: ...


def enqueue(routines: Sequence[StoredRoutine], runs: Sequence[RoutineRun]) -> None:
    """To do it twice does no harm: the database says whether a workflow has anything to do."""
    for routine in routines:
        due = routine.due or 0
        with SetEnqueueOptions(delay_seconds=max(due - time.time(), 0)):
            DBOS.enqueue_workflow(_TICKS, tick, routine.id, due)
    for run in runs:
        # DBOS takes what was enqueued at one time in the order of the ids.
        attempt = SetWorkflowID(f"{run.made:.6f} {run.id} {run.paused_at}")
        with attempt, SetEnqueueOptions(queue_partition_key=run.routine):
            DBOS.enqueue_workflow(_RUNS, carry_out, run.id)


@DBOS.workflow(name="relay.tick")
def tick(routine: str, due: float) -> None:
    current().wait(_patiently(lambda: _worker().tick(routine, due)))


@DBOS.workflow(name="relay.run")
def carry_out(run: str) -> None:
    current().wait(_patiently(lambda: _worker().carry_out(run)))


async def _patiently(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """If it were given up while the database is away, the routine would never run again."""
    for failures in count():
        try:
            await work()
            return
        except UnavailableError as error:
            logging.getLogger("relay").warning(str(error))
            await asyncio.sleep(backoff(1, failures))


def _worker() -> RoutineWorker:
    worker: RoutineWorker = current().workers[__name__]
    return worker
