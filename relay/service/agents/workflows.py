"""Each job as a DBOS workflow, whose steps are its call and its questions to the model.

DBOS has one instance in a process. Its threads hand the real work back to the event loop.
"""

import asyncio
import logging
import uuid
from collections.abc import Coroutine, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack
from dataclasses import astuple
from typing import Any, Protocol, TypeVar

from dbos import DBOS, SetWorkflowID

from relay.errors import NotFoundError, RelayError, UnavailableError
from relay.memory import Memory, jobs
from relay.memory.definitions import Agent
from relay.memory.entry import text_of
from relay.memory.inference import content_in, inferred
from relay.memory.jobs import Job
from relay.store.db.database import Database

T = TypeVar("T")
_QUEUE = "relay-agents"
_AT_ONCE = 2
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_running: list["Workflows"] = []


class Worker(Protocol):
    database: Database

    async def room(self) -> int: ...

    async def ask(self, prompt: str) -> str: ...

    async def call(self, user: str, agent: Agent, content: dict[str, Any]) -> str: ...


class Workflows:
    def __init__(self, worker: Worker) -> None:
        if _running:
            raise RelayError("Only one relay in a process can run memory's agents.")
        _running.append(self)
        self.worker, self._id = worker, uuid.uuid4().hex
        self._loop, self._stack = asyncio.get_running_loop(), AsyncExitStack()
        self._launching: asyncio.Future[None] | None = None
        self._awaited: set[Future[Any]] = set()
        self._is_idle = self._is_closing = False

    async def see_to(self, waiting: Sequence[Job]) -> None:
        if self._is_idle and not waiting:
            return
        self._launching = self._launching or asyncio.ensure_future(self._launch())
        await asyncio.shield(self._launching)
        known = await asyncio.to_thread(_enqueue, waiting)
        self._is_idle = not waiting and not known
        # DBOS takes up only a process's own workflows. Its lock tells whether another's is alive.
        for executor in set(filter(None, known.values())) - {self._id}:
            async with self.worker.database.locked(f"executor {executor}") as is_dead:
                if is_dead:
                    await asyncio.to_thread(_take_over, executor)

    async def aclose(self) -> None:
        self._is_closing = True
        if self._launching:
            await asyncio.wait([self._launching])
        for future in list(self._awaited):
            future.cancel()
        await asyncio.to_thread(DBOS.destroy)
        await self._stack.aclose()
        _running.remove(self)

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """From a workflow's thread."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        self._awaited.add(future)
        try:
            if self._is_closing:
                future.cancel()
            return future.result()
        except CancelledError:
            # Not an Exception, so DBOS leaves the workflow and its steps for another process.
            raise SystemExit from None
        finally:
            self._awaited.discard(future)

    async def _launch(self) -> None:
        database = self.worker.database
        await self._stack.enter_async_context(database.locked(f"executor {self._id}"))
        engine = database.separate_engine()
        self._stack.callback(engine.dispose)

        def launch() -> None:
            DBOS(
                config={
                    "name": "relay",
                    "system_database_url": f"{engine.dialect.name}:///relay",
                    "system_database_engine": engine,
                    "executor_id": self._id,
                    # Fixed, so that an upgrade takes up what was left.
                    "application_version": "1",
                    "use_listen_notify": False,
                    "log_level": "ERROR",
                }
            )
            DBOS.launch()
            DBOS.register_queue(_QUEUE, worker_concurrency=_AT_ONCE, polling_interval_sec=0.3)

        async with database.locked("launching", 60):
            await asyncio.to_thread(launch)


def _enqueue(waiting: Sequence[Job]) -> dict[str, str | None]:
    """Returns the unfinished workflows, each with the process that has taken it."""
    # Their steps hold what entries hold, which must not outlive forgetting.
    if ended := _listed(status=_ENDED):
        DBOS.delete_workflows([one.workflow_id for one in ended])
    known = {
        one.workflow_id: one.executor_id if one.status == "PENDING" else None
        for one in _listed(status=["ENQUEUED", "PENDING"])
    }
    for job in waiting:
        if job.attempt not in known:
            with SetWorkflowID(job.attempt):
                DBOS.enqueue_workflow(_QUEUE, run_agent, *astuple(job))
    return known


def _take_over(executor: str) -> None:
    if orphans := _listed(status="PENDING", executor_id=executor):
        DBOS.resume_workflows([one.workflow_id for one in orphans], queue_name=_QUEUE)


def _listed(**which: Any) -> list[Any]:
    return DBOS.list_workflows(name="relay.agent", load_input=False, load_output=False, **which)


@DBOS.workflow(name="relay.agent")
def run_agent(*fields: Any) -> None:
    job, [workflows] = Job(*fields), _running
    database = workflows.worker.database
    try:
        _infer(job, workflows)
    except UnavailableError:
        raise  # The job stays waiting, and is enqueued again.
    except RelayError as error:
        workflows.wait(jobs.fail(database, job, str(error)))
    except Exception:
        logging.getLogger("relay").exception("An agent failed")
        workflows.wait(jobs.fail(database, job, "It failed; the server's log has the cause."))


def _infer(job: Job, workflows: Workflows) -> None:
    database = workflows.worker.database
    memory = Memory(database, job.user)

    def is_wanted() -> bool:
        return job in workflows.wait(jobs.of_user(memory, job.entry))

    def ask(prompt: str) -> str:
        if not is_wanted():
            raise NotFoundError("The entry was forgotten.")
        return _ask(prompt)

    definitions = workflows.wait(memory.store.definitions())
    if not (agent := definitions.agents.get(job.agent)):
        workflows.wait(jobs.fail(database, job, None))
    if not agent or not is_wanted():
        return
    content = workflows.wait(memory.get(job.entry)).content or {}
    if agent.call:
        made = content_in(_call(job.user, agent, content), agent.produces, definitions)
    else:
        room = workflows.wait(workflows.worker.room())
        made = inferred(agent, definitions, text_of(content), room, ask)
    workflows.wait(jobs.finish(database, job, agent, made))


@DBOS.step(name="relay.call")
def _call(user: str, agent: Agent, content: dict[str, Any]) -> str:
    return _running[0].wait(_running[0].worker.call(user, agent, content))


@DBOS.step(name="relay.ask")
def _ask(prompt: str) -> str:
    return _running[0].wait(_running[0].worker.ask(prompt))
