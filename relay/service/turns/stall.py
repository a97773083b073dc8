"""A turn's wait for a database that cannot store, as when its disk is full."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from relay.errors import UnavailableError
from relay.service.periodic import backoff

_log = logging.getLogger("relay")


class Stall:
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        self.problem: str | None = None
        """What the user is told, for as long as the turn waits."""
        self.begun = asyncio.Event()
        self._abandoned = asyncio.Event()
        self._failures = 0

    async def wait(self, error: UnavailableError) -> None:
        """Returns when it is time to try again. Raises `error` if the server stops first."""
        self._failures += 1
        seconds = backoff(0.5, self._failures)
        self.problem = f"{error} The turn waits, and goes on once it can be stored."
        self.begun.set()
        self._announce()
        _log.warning(f"A turn cannot be stored, and is tried again in {seconds:g} s. {error}")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._abandoned.wait(), seconds)
        if self._abandoned.is_set():
            raise error

    def end(self) -> None:
        self.problem, self._failures = None, 0
        self.begun.clear()

    def abandon(self) -> None:
        self._abandoned.set()
