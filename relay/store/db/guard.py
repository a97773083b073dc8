"""The account that the current task acts for. Its work may go on only while the account exists.

It is a context variable so that it also reaches inner assistants and the apps in this process.
"""

from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from relay.errors import RelayError

if TYPE_CHECKING:
    from sqlalchemy import Connection


class RemovedError(RelayError):
    def __init__(self) -> None:
        super().__init__("This account was removed.")


class Guard(Protocol):
    """Each method raises `RemovedError` once the account is gone."""

    async def check(self) -> None: ...

    def hold(self, connection: "Connection") -> None:
        """Also keeps the account from being removed until the transaction ends."""


GUARD: ContextVar[Guard | None] = ContextVar("guard", default=None)


async def check_account() -> None:
    if guard := GUARD.get():
        await guard.check()
