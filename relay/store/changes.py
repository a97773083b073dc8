"""Stamps that tell every process which of a user's things have changed."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import sqlalchemy as sa

from relay.names import OWNER
from relay.store.db.database import Database
from relay.store.db.tables import changes

Topic = Literal["conversations", "memory", "permissions", "plugins", "reminders"]
Stamps = Mapping[Topic, str]

# SQLite and PostgreSQL spell this alike, but SQLAlchemy has a builder for each.
_STAMP = sa.text(
    'INSERT INTO changes ("user", topic, stamp) VALUES (:user, :topic, :stamp) '
    'ON CONFLICT ("user", topic) DO UPDATE SET stamp = excluded.stamp'
).bindparams(sa.bindparam("user", type_=changes.c.user.type))


def note_change(connection: sa.Connection, user: str, *topics: Topic) -> None:
    """Call it last in the transaction that makes the change, as it locks the topics' rows."""
    stamp = secrets.token_hex(4)
    connection.execute(_STAMP, [{"user": user, "topic": t, "stamp": stamp} for t in sorted(topics)])


@dataclass(frozen=True)
class ChangeStamps:
    database: Database

    async def of(self, users: Collection[str]) -> Mapping[str, Stamps]:
        query = changes.select().where(changes.c.user.in_([OWNER, *users]))
        rows = await self.database.rows(query)
        found: dict[tuple[str, str], str] = {(row.user, row.topic): row.stamp for row in rows}

        def stamp(user: str, topic: Topic) -> str:
            # The owner's plugins are everyone's.
            is_shared = topic == "plugins" and user != OWNER
            return found.get((user, topic), "") + (stamp(OWNER, topic) if is_shared else "")

        return {user: {topic: stamp(user, topic) for topic in get_args(Topic)} for user in users}
