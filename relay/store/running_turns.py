"""What replicas tell each other about running turns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import conversations

PartialReply = tuple[int, str]
"""A reply that is being written: the number that it will have, and its text so far."""


@dataclass(frozen=True)
class RunningTurns:
    database: Database

    async def all(self) -> list[tuple[str, str]]:
        """The user and conversation of each, whether its process lives or not."""
        query = sa.select(*conversations.c["user", "id"]).where(conversations.c.running)
        return [(row.user, row.id) for row in await self.database.rows(query)]

    async def mark(self, key: str, *, running: bool) -> None:
        await self.database.change(_update(key).values(running=running, stopping=False, draft=None))

    async def state(self, key: str) -> tuple[bool, PartialReply | None]:
        query = sa.select(*conversations.c["running", "draft"]).filter_by(id=key)
        rows = await self.database.rows(query)
        return (rows[0].running, rows[0].draft) if rows else (False, None)

    async def stamps(self, keys: Collection[str]) -> Mapping[str, object]:
        """For each conversation, a value that changes with its messages and with its turns."""
        query = sa.select(*conversations.c["id", "running", "updated"])
        rows = await self.database.rows(query.where(conversations.c.id.in_(keys)))
        return {row.id: (row.running, row.updated) for row in rows}

    async def ask_to_stop(self, key: str) -> None:
        await self.database.change(
            _update(key).where(conversations.c.running).values(stopping=True)
        )

    async def asked_to_stop(self) -> Collection[str]:
        query = sa.select(conversations.c.id).where(
            conversations.c.running, conversations.c.stopping
        )
        return {row.id for row in await self.database.rows(query)}

    async def share(self, drafts: Mapping[str, PartialReply]) -> None:
        def share(connection: sa.Connection) -> None:
            for key, draft in sorted(drafts.items()):
                connection.execute(_update(key).where(conversations.c.running).values(draft=draft))

        await self.database.write(share)


def _update(key: str) -> sa.Update:
    return conversations.update().filter_by(id=key)
