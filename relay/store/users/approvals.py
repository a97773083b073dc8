"""The record of who approved which request."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import approvals


@dataclass(frozen=True)
class ApprovalRecord:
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

    async def add(self, approved: ApprovalRecord) -> None:
        await self.database.change(approvals.insert().values(asdict(approved)))

    async def newest(self, user: str | None, limit: int, offset: int = 0) -> list[ApprovalRecord]:
        whose = approvals.c.user == user if user else sa.true()
        query = approvals.select().where(whose).order_by(approvals.c.time.desc())
        return [
            ApprovalRecord(*row)
            for row in await self.database.rows(query.limit(limit).offset(offset))
        ]
