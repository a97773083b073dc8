"""The record of who approved which request."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from relay.db.database import Database
from relay.db.tables import approvals


@dataclass(frozen=True)
class Approved:
    time: float
    user: str
    consent: str
    plugin: str
    command: str
    request: str
    """The method and URL. The body stays in the conversation, and is deleted with it."""
    digest: str
    conversation: str | None


@dataclass(frozen=True)
class Approvals:
    database: Database

    async def add(self, approved: Approved) -> None:
        await self.database.change(approvals.insert().values(asdict(approved)))

    async def newest(self, user: str | None, limit: int, offset: int = 0) -> list[Approved]:
        whose = approvals.c.user == user if user else sa.true()
        query = approvals.select().where(whose).order_by(approvals.c.time.desc())
        return [
            Approved(*row) for row in await self.database.rows(query.limit(limit).offset(offset))
        ]
