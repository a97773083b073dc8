"""Each job as a DBOS workflow, whose steps are its call and its questions to the model."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, Protocol

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

from relay.errors import NotFoundError, RelayError, UnavailableError
from relay.memory import Memory, jobs
from relay.memory.definitions import Agent
from relay.memory.entry import text_of
from relay.memory.inference import content_in, inferred
from relay.memory.jobs import Job
from relay.service.jobs.executor import Executor, current
from relay.store.db.database import Database

_QUEUE = "relay-agents-by-user"
QUEUES = {
    # Each user is a partition, so a job that waits for a model or a page holds up only their own.
    _QUEUE: {
        "worker_concurrency": 32,
        "partition_worker_concurrency": 2,
        "polling_interval_sec": 0.3,
    },
    # For the jobs that an earlier version left, which have no partition.
    "relay-agents": {"worker_concurrency": 2, "polling_interval_sec": 2},
}


class Worker(Protocol):
    database: Database

    async def room(self) -> int: ...

    async def ask(self, prompt: str) -> str: ...

    async def call(self, user: str, agent: Agent, content: dict[str, Any]) -> str: ...


async def see_to(executor: Executor, waiting: Sequence[Job]) -> bool:
    """Returns whether any job is under way."""
    known = {one.workflow_id for one in await executor.tend(["relay.agent"])}
    await asyncio.to_thread(_enqueue, [job for job in waiting if job.attempt not in known])
    return bool(waiting or known)


def _enqueue(waiting: Sequence[Job]) -> None:
    for job in waiting:
        with SetWorkflowID(job.attempt), SetEnqueueOptions(queue_partition_key=job.user):
            DBOS.enqueue_workflow(_QUEUE, run_agent, *astuple(job))


def _worker() -> Worker:
    worker: Worker = current().workers[__name__]
    return worker


@DBOS.workflow(name="relay.agent")
def run_agent(*fields: Any) -> None:
    job, executor = Job(*fields), current()
    database = _worker().database
    try:
        _infer(job, executor)
    except UnavailableError:
        raise  # The job stays waiting, and is enqueued again.
    except RelayError as error:
        executor.wait(jobs.fail(database, job, str(error)))
    except Exception:
        logging.getLogger("relay").exception("An agent failed")
        executor.wait(jobs.fail(database, job, "It failed; the server's log has the cause."))


def _infer(job: Job, executor: Executor) -> None:
    database = _worker().database
    memory = Memory(database, job.user)

    def is_wanted() -> bool:
        return job in executor.wait(jobs.of_user(memory, job.entry))

    def ask(prompt: str) -> str:
        if not is_wanted():
            raise NotFoundError("The entry was forgotten.")
        return _ask(prompt)

    definitions = executor.wait(memory.store.definitions())
    if not (agent := definitions.agents.get(job.agent)):
        executor.wait(jobs.fail(database, job, None))
    if not agent or not is_wanted():
        return
    content = executor.wait(memory.get(job.entry)).content or {}
    if agent.call:
        made = content_in(_call(job.user, agent, content), agent.produces, definitions)
    else:
        room = executor.wait(_worker().room())
        made = inferred(agent, definitions, text_of(content), room, ask)
    executor.wait(jobs.finish(database, job, agent, made))


@DBOS.step(name="relay.call")
def _call(user: str, agent: Agent, content: dict[str, Any]) -> str:
    return current().wait(_worker().call(user, agent, content))


@DBOS.step(name="relay.ask")
def _ask(prompt: str) -> str:
    return current().wait(_worker().ask(prompt))
