"""What lay behind each answer to an OpenAI client, which sends back only the answer."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from relay.conversation.messages import Message
from relay.conversation.records import from_record, to_record
from relay.store.db.database import Database
from relay.store.db.tables import exchanges

_KEPT_SECONDS = 90 * 86_400


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str
    """Digests: of the history that was answered, and of the answer."""
    messages: Sequence[Message]
    conversation: str | None = None
    """Where the turn is stored, once it has paused."""
    approval: str | None = None
    """The question that this answer put to the user."""


@dataclass(frozen=True)
class Exchanges:
    database: Database
    user: str

    async def record(self, exchange: Exchange) -> None:
        row = {**vars(exchange), "messages": [to_record(message) for message in exchange.messages]}

        def record(connection: sa.Connection) -> None:
            connection.execute(
                exchanges.delete().where(exchanges.c.made < time.time() - _KEPT_SECONDS)
            )
            connection.execute(exchanges.insert().values(user=self.user, made=time.time(), **row))

        await self.database.write(record)

    async def matching(self, digests: Collection[str]) -> list[Exchange]:
        """Oldest first."""
        either = exchanges.c.answer.in_(digests) | exchanges.c.question.in_(digests)
        query = (
            exchanges.select()
            .where(exchanges.c.user == self.user, either)
            .order_by(exchanges.c.made)
        )
        rows = await self.database.read(lambda c: c.execute(query).all()) if digests else []
        return [
            Exchange(
                r.question,
                r.answer,
                [from_record(*m) for m in r.messages],
                r.conversation,
                r.approval,
            )
            for r in rows
        ]
