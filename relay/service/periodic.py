"""Work that is done again and again in the background."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from relay.errors import RelayError

_LONGEST_BACKOFF = 30
_log = logging.getLogger("relay")


class PeriodicTasks:
    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    def every(self, seconds: float, job: Callable[[], Awaitable[object]]) -> None:
        self._tasks.append(asyncio.create_task(_repeat(job, seconds)))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def backoff(seconds: float, failures: int) -> float:
    """The usual wait, doubled for each failure in a row."""
    return max(seconds, min(seconds * 2.0 ** min(failures, 16), _LONGEST_BACKOFF))


async def _repeat(job: Callable[[], Awaitable[object]], seconds: float) -> None:
    failures = 0
    while True:
        await asyncio.sleep(backoff(seconds, failures))
        failures += 1
        try:
            await job()
            failures = 0
        except RelayError as error:
            _log.warning(str(error))
        except Exception:
            _log.exception("A background job failed")
