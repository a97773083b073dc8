"""What replicas tell each other about running turns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import conversations

PartialReply = tuple[int, str]
"""A reply that is being written: the number that it will have, and its text so far."""

_IS_KEY = conversations.c.id == sa.bindparam("key")
_UPDATE = conversations.update().where(_IS_KEY)
_WHILE_RUNNING = conversations.update().where(_IS_KEY, conversations.c.running)
_STATE = sa.select(*conversations.c["running", "draft"]).where(_IS_KEY)


@dataclass(frozen=True)
class RunningTurns:
    database: Database

    async def all(self) -> list[tuple[str, str]]:
        """The user and conversation of each, whether its process lives or not."""
        query = sa.select(*conversations.c["user", "id"]).where(conversations.c.running)
        return [(row.user, row.id) for row in await self.database.rows(query)]

    async def mark(self, key: str, *, running: bool) -> None:
        await self.database.change(_UPDATE, key=key, running=running, stopping=False, draft=None)

    async def state(self, key: str) -> tuple[bool, PartialReply | None]:
        rows = await self.database.rows(_STATE, key=key)
        return (rows[0].running, rows[0].draft) if rows else (False, None)

    async def stamps(self, keys: Collection[str]) -> Mapping[str, object]:
        """For each conversation, a value that changes with its messages and with its turns."""
        query = sa.select(*conversations.c["id", "running", "updated"])
        rows = await self.database.rows(query.where(conversations.c.id.in_(keys)))
        return {row.id: (row.running, row.updated) for row in rows}

    async def ask_to_stop(self, key: str) -> None:
        await self.database.change(_WHILE_RUNNING, key=key, stopping=True)

    async def asked_to_stop(self) -> Collection[str]:
        query = sa.select(conversations.c.id).where(
            conversations.c.running, conversations.c.stopping
        )
        return {row.id for row in await self.database.rows(query)}

    async def share(self, drafts: Mapping[str, PartialReply]) -> None:
        rows = [{"key": key, "draft": draft} for key, draft in sorted(drafts.items())]
        await self.database.write(lambda connection: connection.execute(_WHILE_RUNNING, rows))
