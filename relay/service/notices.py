"""Tells a user's clients which of their things have changed, in whichever process."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from relay.service.turns.followers import QUIET_SECONDS, Followers
from relay.store.changes import ChangeStamps, Stamps


class Notices:
    def __init__(self, stamps: ChangeStamps) -> None:
        self._stamps, self._followers = stamps, Followers(stamps.of)
        self._is_closing = False

    async def follow(self, user: str) -> AsyncGenerator[Stamps | None]:
        """The stamps now and after each change. None says that it has been quiet for a while."""
        with self._followers.watch(user) as changed:
            changed.set()
            while not self._is_closing:
                if changed.is_set():
                    changed.clear()
                    yield (await self._stamps.of([user]))[user]
                else:
                    yield None
                with suppress(TimeoutError):
                    async with asyncio.timeout(QUIET_SECONDS):
                        await changed.wait()

    def close(self) -> None:
        self._is_closing = True
        self._followers.wake_all()
