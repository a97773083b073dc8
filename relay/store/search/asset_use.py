"""Which assets only one conversation has. Finding out reads every message, so no writer does it."""

import re
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from relay.store.db.tables import assets, attachments, conversations, messages

_FEW = 20


@dataclass(frozen=True)
class AssetUse:
    user: str
    conversation: str
    updated: dict[str, float]
    """When each of the user's conversations had last changed, as the search began."""
    own: set[str]
    shared: set[str]

    @classmethod
    def of(cls, connection: sa.Connection, user: str, conversation: str) -> Self:
        updated = _updated(connection, user)
        query = sa.select(messages.c.body).where(messages.c.conversation == conversation)
        bodies = connection.scalars(query) if conversation in updated else ()
        named = {label["id"] for body in bodies for label in _labels(body)}
        shared = _mentioned(connection, user, named, conversations.c.id != conversation)
        return cls(user, conversation, updated, named - shared, shared)

    def unused_now(self, connection: sa.Connection) -> set[str] | None:
        """What may go with the conversation. None if the search has to be made again."""
        now = _updated(connection, self.user)
        changed = [key for key, updated in now.items() if self.updated.get(key) != updated]
        if self.conversation in changed or (self.shared and self.updated.keys() - now.keys()):
            return None
        taken = _mentioned(connection, self.user, self.own, conversations.c.id.in_(changed))
        return self.own - taken - _waiting(connection, self.user)


def _updated(connection: sa.Connection, user: str) -> dict[str, float]:
    query = sa.select(conversations.c.id, conversations.c.updated).filter_by(user=user)
    return {row.id: row.updated for row in connection.execute(query).all()}


def _labels(body: dict[str, Any]) -> list[dict[str, Any]]:
    inner = _labels(body["message"]) if "message" in body else []
    return [*body.get("assets", ()), *body.get("attachments", ()), *inner]


def _mentioned(
    connection: sa.Connection, user: str, ids: set[str], which: sa.ColumnElement[bool]
) -> set[str]:
    if not ids:
        return set()
    text = sa.cast(messages.c.body, sa.Text)
    signs = ids if len(ids) <= _FEW else {'"id": "'}
    query = sa.select(text).join(conversations).where(conversations.c.user == user, which)
    bodies = connection.scalars(query.where(sa.or_(*map(text.contains, signs))))
    return ids & {id for body in bodies for id in re.findall(r'"id": "(\w+)"', body)}


def _waiting(connection: sa.Connection, user: str) -> set[str]:
    """Uploaded again since they were last sent."""
    last_sent = (
        sa.select(sa.func.max(attachments.c.sent))
        .join(conversations)
        .where(conversations.c.user == user, attachments.c.asset == assets.c.id)
        .scalar_subquery()
    )
    query = sa.select(assets.c.id).where(assets.c.user == user, assets.c.kept > last_sent)
    return set(connection.scalars(query))
