"""Tells those who follow something, such as a conversation, when to read it again."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context

from relay.errors import RelayError

# A quiet stream is written to this often, or a proxy would close it.
QUIET_SECONDS = 10
_LOOK_SECONDS = 1


class Followers:
    """Another process's changes are found by looking, with one query for every follower."""

    def __init__(
        self, stamps: Callable[[Collection[str]], Awaitable[Mapping[str, object]]]
    ) -> None:
        self._stamps = stamps
        self._events: dict[str, set[asyncio.Event]] = {}
        self._looking: asyncio.Task[None] | None = None

    @contextmanager
    def watch(self, key: str) -> Iterator[asyncio.Event]:
        changed = asyncio.Event()
        self._events.setdefault(key, set()).add(changed)
        self._looking = self._looking or asyncio.create_task(self._look(), context=Context())
        try:
            yield changed
        finally:
            self._events[key].discard(changed)
            if not self._events[key]:
                del self._events[key]
            if self._looking and not self._events:
                self._looking.cancel()
                self._looking = None

    def wake(self, key: str) -> None:
        for changed in self._events.get(key, ()):
            changed.set()

    def wake_all(self) -> None:
        for key in self._events:
            self.wake(key)

    async def _look(self) -> None:
        seen: Mapping[str, object] = {}
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(RelayError):
                before, seen = seen, await self._stamps(list(self._events))
                for key in (key for key in seen if seen[key] != before.get(key)):
                    self.wake(key)
