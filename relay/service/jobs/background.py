"""Runs DBOS only while there is work for it. It is slow to load, and it polls while it runs."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from relay.store.db.database import Database

if TYPE_CHECKING:
    from relay.service.jobs.executor import Executor

IDLE_SECONDS = 30


@dataclass
class Background:
    database: Database
    workers: dict[str, Any] = field(default_factory=dict)
    """What does the real work, by the name of the module that has its workflows."""
    _executor: "Executor | None" = None
    _needed_at: float = 0
    _changing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def executor(self) -> "Executor":
        """Whoever has work under way asks for it again at every look."""
        from relay.service.jobs.executor import Executor

        async with self._changing:
            executor = self._executor = self._executor or Executor(self.database, self.workers)
            try:
                await executor.launched()
            except Exception:
                self._executor = None  # The next look tries again.
                await executor.aclose()
                raise
            self._needed_at = time.monotonic()
            return executor

    async def close_if_idle(self) -> None:
        # Shielded, as DBOS must not be left half stopped.
        await asyncio.shield(self._close(IDLE_SECONDS))

    async def aclose(self) -> None:
        await self._close(0)

    async def _close(self, idle: float) -> None:
        async with self._changing:
            if self._executor and time.monotonic() - self._needed_at >= idle:
                executor, self._executor = self._executor, None
                await executor.aclose()
