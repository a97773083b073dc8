"""Starts DBOS once there is work for it. It is slow to load, and many servers never have any."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from relay.store.db.database import Database

if TYPE_CHECKING:
    from relay.service.jobs.executor import Executor


@dataclass
class Background:
    database: Database
    workers: dict[str, Any] = field(default_factory=dict)
    """What does the real work, by the name of the module that has its workflows."""
    _executor: "Executor | None" = None

    @property
    def is_started(self) -> bool:
        return self._executor is not None

    async def executor(self) -> "Executor":
        if not self._executor:
            from relay.service.jobs.executor import Executor

            self._executor = Executor(self.database, self.workers)
        executor = self._executor
        await executor.launched()
        return executor

    async def aclose(self) -> None:
        if executor := self._executor:
            self._executor = None
            await executor.aclose()
