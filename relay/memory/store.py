"""`MemoryStore`: one user's transactions, and what only the server and its agents need."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import sqlalchemy as sa

from relay.errors import NotFoundError
from relay.memory.definitions import Definitions
from relay.memory.entry import Entry
from relay.memory.rows import IDS, Rows
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.memory_tables import entries, jobs, topics

T = TypeVar("T")


@dataclass(frozen=True)
class MemoryStore:
    database: Database
    user: str

    async def definitions(self) -> Definitions:
        return await self.read(lambda rows: rows.definitions)

    async def remove_agent(self, name: str) -> None:
        def remove(rows: Rows) -> None:
            if not rows.define("agent", name, None):
                raise NotFoundError("You have added no agent of that name.")
            own = rows.owns(jobs.c.entry)
            rows.connection.execute(jobs.delete().where(own, jobs.c.agent == name))

        await self.write(remove)

    async def topics(self, limit: int = 100) -> list[str]:
        """The commonest first."""

        def commonest(rows: Rows) -> list[str]:
            own = rows.owns(topics.c.named_by)
            query = sa.select(topics.c.topic).where(own, topics.c.entry == topics.c.named_by)
            query = query.group_by(topics.c.topic).order_by(sa.func.count().desc(), topics.c.topic)
            return list(rows.connection.scalars(query.limit(limit)))

        return await self.read(commonest)

    async def last(self) -> int:
        return await self.database.write(lambda c: Rows(c, self.user).last_id(), self.user)

    async def after(self, id: int, type: str | None = None, limit: int = 50) -> list[Entry]:
        return await self.read(lambda rows: entries_after(rows, id, type, limit))

    async def read(self, work: Callable[[Rows], T]) -> T:
        return await self.database.read(lambda connection: work(Rows(connection, self.user)))

    async def write(self, work: Callable[[Rows], T]) -> T:
        def write(connection: sa.Connection) -> T:
            result = work(Rows(connection, self.user))
            note_change(connection, self.user, "memory", "reminders")
            return result

        # One at a time for each user, so ids are committed in order and a follower misses none.
        return await self.database.write(write, self.user)


def entries_after(rows: Rows, id: int, type: str | None = None, limit: int = 50) -> list[Entry]:
    later = entries.c.key.between(rows.base + min(max(id, 0), IDS) + 1, rows.base + IDS - 1)
    query = rows.select(later, *filters(rows, type, None), whole=True)
    return rows.all(query.order_by(entries.c.key).limit(limit))


def filters(rows: Rows, type: str | None, topic: str | None) -> list[sa.ColumnElement[bool]]:
    conditions = [entries.c.type == rows.definitions.uri(type)] if type else []
    if topic:
        tagged = sa.select(topics.c.entry).filter_by(topic=" ".join(topic.lower().split()))
        conditions.append(entries.c.key.in_(tagged))
    return conditions
