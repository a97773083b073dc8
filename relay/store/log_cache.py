"""Long conversations as this process last read them, so that a turn reads only what is new."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from relay.conversation.conversation import TrailCheckpoint
from relay.conversation.messages import Message
from relay.conversation.records import from_record
from relay.conversation.versions import MessageLog
from relay.store.db.database import Database
from relay.store.db.tables import messages

_FEWEST_MESSAGES = 40
_MOST_CHARS = 64_000_000
_SINCE = (
    sa.select(messages.c.kind, messages.c.body, sa.func.length(sa.cast(messages.c.body, sa.Text)))
    .where(messages.c.conversation == sa.bindparam("key"), messages.c.seq >= sa.bindparam("seq"))
    .order_by(messages.c.seq)
)


async def read_since(database: Database, key: str, seq: int) -> list[tuple[Message, int]]:
    """Each message with the number of characters that it is stored in."""

    def read(connection: sa.Connection) -> list[tuple[Message, int]]:
        rows = connection.execute(_SINCE, {"key": key, "seq": seq})
        return [(from_record(kind, body), size) for kind, body, size in rows]

    return await database.read(read)


@dataclass
class CachedLog:
    log: MessageLog = field(default_factory=lambda: MessageLog([]))
    checkpoint: TrailCheckpoint = field(default_factory=TrailCheckpoint)
    chars: int = 0

    async def catch_up(self, database: Database, key: str) -> bool:
        """False if the database holds another conversation under that key by now.

        Messages are only appended, so it is the same if the last one with a time is still there.
        """
        entries = self.log.entries
        start = next((seq for seq in reversed(range(len(entries))) if entries[seq].time), 0)
        known = entries[start:]
        stored = await read_since(database, key, start)
        if [message for message, _ in stored[: len(known)]] != known:
            return False
        # Another reader may have added some meanwhile.
        for message, size in stored[len(entries) - start :]:
            self.log.add(message)
            self.chars += size
        return True


class LogCache:
    """The database is asked every time, so no replica can be behind another."""

    def __init__(self) -> None:
        self._logs: dict[str, CachedLog] = {}

    async def current(self, database: Database, key: str) -> CachedLog:
        """The log is shared; copy it before adding to it."""
        cached = self._logs.get(key)
        if not cached or not await cached.catch_up(database, key):
            cached = CachedLog()
            await cached.catch_up(database, key)
        self.forget(key)
        if len(cached.log.entries) >= _FEWEST_MESSAGES:
            chars = cached.chars + sum(one.chars for one in self._logs.values())
            while self._logs and chars > _MOST_CHARS:
                chars -= self._logs.pop(next(iter(self._logs))).chars
            self._logs[key] = cached
        return cached

    def forget(self, key: str) -> None:
        self._logs.pop(key, None)
