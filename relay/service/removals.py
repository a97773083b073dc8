"""Ends the work of an account that is removed, whichever process removes it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import Context

from relay.errors import RelayError
from relay.names import OWNER
from relay.store.db.guard import GUARD, RemovedError
from relay.store.users.accounts import AccountGuard, Accounts

_LOOK_SECONDS = 0.5


class Removals:
    """The guard refuses the next step. Work that is waiting is found by one query for all."""

    def __init__(self, accounts: Accounts, *, has_accounts: bool) -> None:
        """A host that signs users in has users without accounts."""
        self._accounts, self._has_accounts = accounts, has_accounts
        self._watched: dict[asyncio.Timeout, AccountGuard] = {}
        self._looking: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def acting_for(self, user: str) -> AsyncIterator[None]:
        """If the account is removed, the block is cancelled and raises `RemovedError`."""
        if user == OWNER or not self._has_accounts:
            yield
            return
        guard = await self._accounts.guard(user)
        token, scope = GUARD.set(guard), asyncio.timeout(None)
        try:
            async with scope:
                self._watched[scope] = guard
                self._looking = self._looking or asyncio.create_task(
                    self._look(), context=Context()
                )
                yield
        except TimeoutError:
            if scope.expired():
                raise RemovedError from None
            raise
        finally:
            GUARD.reset(token)
            self._watched.pop(scope, None)
            if self._looking and not self._watched:
                self._looking.cancel()
                self._looking = None

    async def _look(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            watched = dict(self._watched)
            with suppress(RelayError):
                marks = await self._accounts.marks({guard.name for guard in watched.values()})
                for scope, guard in watched.items():
                    if marks.get(guard.name) != guard.mark and scope in self._watched:
                        del self._watched[scope]
                        scope.reschedule(0)
