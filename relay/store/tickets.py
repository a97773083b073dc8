"""Approvals that belong to no conversation. A ticket is for one request, and works once."""

import secrets
import time
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import tickets

_SECONDS = 600


@dataclass(frozen=True)
class Ticket:
    digest: str
    now: datetime
    """What `now` meant in the call, so that the same request can be made again."""


@dataclass(frozen=True)
class Tickets:
    database: Database
    user: str

    async def issue(self, ticket: Ticket) -> str:
        key, expires = secrets.token_urlsafe(), time.time() + _SECONDS
        row = {"id": key, "user": self.user, "digest": ticket.digest, "now": ticket.now.isoformat()}

        def issue(connection: sa.Connection) -> None:
            connection.execute(tickets.delete().where(tickets.c.expires < time.time()))
            connection.execute(tickets.insert().values(expires=expires, **row))

        await self.database.write(issue)
        return key

    async def redeem(self, key: str) -> Ticket | None:
        own = (
            (tickets.c.id == key)
            & (tickets.c.user == self.user)
            & (tickets.c.expires > time.time())
        )
        taking = tickets.delete().where(own).returning(tickets.c.digest, tickets.c.now)
        row = await self.database.write(lambda connection: connection.execute(taking).first())
        return Ticket(row.digest, datetime.fromisoformat(row.now)) if row else None
