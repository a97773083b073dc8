"""This process as an executor of DBOS workflows.

DBOS has one instance in a process. Its threads hand the real work back to the event loop.
"""

import asyncio
import uuid
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack
from importlib import import_module
from typing import Any, TypeVar

from dbos import DBOS

from relay.errors import RelayError
from relay.store.db.database import Database

T = TypeVar("T")
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_running: list["Executor"] = []


def current() -> "Executor":
    return _running[0]


class Executor:
    def __init__(self, database: Database, workers: Mapping[str, Any]) -> None:
        if _running:
            raise RelayError("Only one relay in a process can run memory's agents and routines.")
        _running.append(self)
        self.workers, self._database, self._id = workers, database, uuid.uuid4().hex
        self._loop, self._stack = asyncio.get_running_loop(), AsyncExitStack()
        self._launching: asyncio.Future[None] | None = None
        self._awaited: set[Future[Any]] = set()
        self._is_closing = False

    async def launched(self) -> None:
        self._launching = self._launching or asyncio.ensure_future(self._launch())
        await asyncio.shield(self._launching)

    async def tend(self, names: Sequence[str]) -> list[Any]:
        """Clears up after the workflows with these names. Returns those that are under way."""
        unfinished = await asyncio.to_thread(_unfinished, names)
        taken = [one for one in unfinished if one.status == "PENDING"]
        # DBOS takes up only a process's own workflows. Its lock tells whether another's is alive.
        for executor in {one.executor_id for one in taken} - {self._id}:
            async with self._database.locked(f"executor {executor}") as is_dead:
                if is_dead:
                    await asyncio.to_thread(_take_over, names, executor)
        return unfinished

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
        database = self._database
        await self._stack.enter_async_context(database.locked(f"executor {self._id}"))
        engine = database.separate_engine()
        self._stack.callback(engine.dispose)

        def launch() -> None:
            queues = {k: v for name in self.workers for k, v in import_module(name).QUEUES.items()}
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
            # The terminal chat runs memory's agents, and must leave routines to a server.
            DBOS.listen_queues(list(queues))
            DBOS.launch()
            for name, options in queues.items():
                DBOS.register_queue(name, **options)

        async with database.locked("launching", 60):
            await asyncio.to_thread(launch)


def _unfinished(names: Sequence[str]) -> list[Any]:
    # Their steps may hold what entries hold, which must not outlive forgetting.
    if ended := _listed(names, status=_ENDED):
        DBOS.delete_workflows([one.workflow_id for one in ended])
    return _listed(names, status=["ENQUEUED", "PENDING"])


def _take_over(names: Sequence[str], executor: str) -> None:
    for one in _listed(names, status="PENDING", executor_id=executor):
        DBOS.resume_workflows(
            [one.workflow_id],
            queue_name=one.queue_name,
            queue_partition_key=one.queue_partition_key,
        )


def _listed(names: Sequence[str], **which: Any) -> list[Any]:
    return DBOS.list_workflows(name=list(names), load_input=False, load_output=False, **which)
