"""Browsers that are signed in, and sign-ins that are under way. Tokens are kept hashed."""

import secrets
import time
from dataclasses import dataclass

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import flows, sessions
from relay.store.users.accounts import digest

SESSION_SECONDS = 30 * 86_400
FLOW_SECONDS = 600


@dataclass(frozen=True)
class Visitor:
    user: str
    key: str = ""
    """What they signed in with."""


@dataclass(frozen=True)
class Sessions:
    database: Database

    async def open(self, visitor: Visitor, seconds: float = SESSION_SECONDS) -> str:
        token = secrets.token_urlsafe()
        await self._add(sessions, digest(token), seconds, **vars(visitor))
        return token

    async def visitor(self, token: str) -> Visitor | None:
        query = sa.select(*sessions.c["user", "key"]).where(_live(sessions, digest(token)))
        return next((Visitor(*row) for row in await self.database.rows(query)), None)

    async def close(self, token: str) -> None:
        await self.database.change(sessions.delete().filter_by(digest=digest(token)))

    async def begin_flow(self, token: str, user: str, data: dict[str, str]) -> None:
        await self._add(flows, digest(token), FLOW_SECONDS, user=user, data=data)

    async def end_flow(self, token: str) -> tuple[str, dict[str, str]] | None:
        """It works once."""
        taking = (
            flows.delete().where(_live(flows, digest(token))).returning(*flows.c["user", "data"])
        )
        row = await self.database.write(lambda connection: connection.execute(taking).first())
        return (row.user, row.data) if row else None

    async def _add(self, table: sa.Table, hashed: str, seconds: float, **row: object) -> None:
        def add(connection: sa.Connection) -> None:
            now = time.time()
            connection.execute(table.delete().where(table.c.expires < now))
            connection.execute(table.insert().values(digest=hashed, expires=now + seconds, **row))

        await self.database.write(add)


def _live(table: sa.Table, hashed: str) -> sa.ColumnElement[bool]:
    return (table.c.digest == hashed) & (table.c.expires > time.time())
