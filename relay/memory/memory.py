"""`Memory`: one user's entries."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from relay.calls.call import OWNER
from relay.errors import NotFoundError, RelayError
from relay.files import home_folder
from relay.memory import searching
from relay.memory.entry import MOST_PARENTS, Entry, EntryDraft, Hit, Source, line_of, source_for
from relay.memory.rows import IDS, Rows
from relay.store.db.database import Database
from relay.store.db.memory_tables import entries, jobs, topics

T = TypeVar("T")
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Memory:
    """Make one with `Memory.open`. A `type` is a schema's URI, or the last part of it."""

    _database: Database
    user: str = OWNER

    @classmethod
    @asynccontextmanager
    async def open(
        cls, database: str | None = None, *, user: str = OWNER
    ) -> AsyncIterator["Memory"]:
        home = home_folder(os.environ)
        with closing(Database(database or home / "relay.db", home)) as opened:
            yield cls(opened, user)

    async def add(
        self,
        type: str,
        content: dict[str, Any],
        *,
        source: Source | None = None,
        agent: str | None = None,
        inferred_from: Sequence[int] = (),
    ) -> Entry:
        """An `agent` that infers the same again gets the entry from before, so it may retry."""
        source, parents = source_for(source, agent), tuple(sorted(set(inferred_from)))
        if len(parents) > MOST_PARENTS:
            raise RelayError(f"An entry can be inferred from at most {MOST_PARENTS} others.")

        def add(rows: Rows) -> Entry:
            draft = EntryDraft(
                type=rows.definitions.uri(type),
                content=content,
                source=source,
                agent=agent,
                inferred_from=parents,
            )
            if agent and parents:
                beside = entries.c.key.in_(rows.related(parents[:1], derived=True))
                rows.definitions.check(draft.type, content)
                alike = (entries.c.agent == agent) & (entries.c.line == line_of(content))
                for one in rows.all(rows.select(beside, alike, whole=True)):
                    if (one.type, one.content, one.inferred_from) == (draft.type, content, parents):
                        return one
            return rows.add(draft)

        return await self._write(add)

    async def get(self, id: int) -> Entry:
        return await self._read(lambda rows: rows.get(id))

    async def sources(self, id: int) -> list[Entry]:
        """All that it was inferred from, however indirectly, oldest first."""
        return await self._read(lambda rows: rows.relatives([id], derived=False))

    async def derived(self, id: int) -> list[Entry]:
        return await self._read(lambda rows: rows.relatives([id], derived=True))

    async def forget(self, id: int) -> list[Entry]:
        """Returns all that is gone: the entry, and what was inferred from it."""
        return await self._write(lambda rows: rows.forget(id))

    async def search(
        self, query: str, *, type: str | None = None, topic: str | None = None, limit: int = 10
    ) -> list[Hit]:
        return await self._read(
            lambda rows: searching.search(rows, query, limit, *_filters(rows, type, topic))
        )

    async def timeline(
        self,
        *,
        type: str | None = None,
        topic: str | None = None,
        before: int | None = None,
        limit: int = 20,
    ) -> list[Entry]:
        """Newest first. `before` is the id of the last one that was seen."""

        def timeline(rows: Rows) -> list[Entry]:
            query = rows.select(entries.c.user == self.user, *_filters(rows, type, topic))
            if before is not None:
                key = rows.key(rows.get(before).id)
                time = rows.connection.scalar(sa.select(entries.c.time).filter_by(key=key))
                query = query.where(sa.tuple_(entries.c.time, entries.c.key) < (time, key))
            return rows.all(
                query.order_by(entries.c.time.desc(), entries.c.key.desc()).limit(limit)
            )

        return await self._read(timeline)

    async def follow(
        self, *, after: int | None = None, type: str | None = None
    ) -> AsyncGenerator[Entry]:
        """Each entry after the id `after`, in order and for ever. By default, from now on."""
        after = await self._last() if after is None else after
        while True:
            for entry in (found := await self._after(after, type)):
                after = entry.id
                yield entry
            await asyncio.sleep(0 if found else _LOOK_SECONDS)

    async def define(self, document: dict[str, Any]) -> str:
        """Adds a type, given its JSON Schema; or adds or replaces an agent. Returns its name."""

        def define(rows: Rows) -> str:
            if not {"on", "produces", "call", "prompt"} & document.keys():
                rows.define("type", uri := rows.definitions.new_type(document), document)
                return uri
            agent = rows.definitions.new_agent(document)
            rows.define("agent", agent.name, asdict(agent))
            return agent.name

        return await self._write(define)

    async def _remove_agent(self, name: str) -> None:
        def remove(rows: Rows) -> None:
            if not rows.define("agent", name, None):
                raise NotFoundError("You have added no agent of that name.")
            own = rows.owns(jobs.c.entry)
            rows.connection.execute(jobs.delete().where(own, jobs.c.agent == name))

        await self._write(remove)

    async def _topics(self, limit: int = 100) -> list[str]:
        """The commonest first."""

        def commonest(rows: Rows) -> list[str]:
            own = rows.owns(topics.c.named_by)
            query = sa.select(topics.c.topic).where(own, topics.c.entry == topics.c.named_by)
            query = query.group_by(topics.c.topic).order_by(sa.func.count().desc(), topics.c.topic)
            return list(rows.connection.scalars(query.limit(limit)))

        return await self._read(commonest)

    async def _last(self) -> int:
        return await self._write(Rows.last_id)

    async def _after(self, id: int, type: str | None = None, limit: int = 50) -> list[Entry]:
        def after(rows: Rows) -> list[Entry]:
            later = entries.c.key.between(rows.base + min(max(id, 0), IDS) + 1, rows.base + IDS - 1)
            query = rows.select(later, *_filters(rows, type, None), whole=True)
            return rows.all(query.order_by(entries.c.key).limit(limit))

        return await self._read(after)

    async def _read(self, work: Callable[[Rows], T]) -> T:
        return await self._database.read(lambda connection: work(Rows(connection, self.user)))

    async def _write(self, work: Callable[[Rows], T]) -> T:
        # One at a time for each user, so ids are committed in order and a follower misses none.
        return await self._database.write(lambda c: work(Rows(c, self.user)), self.user)


def _filters(rows: Rows, type: str | None, topic: str | None) -> list[sa.ColumnElement[bool]]:
    conditions = [entries.c.type == rows.definitions.uri(type)] if type else []
    if topic:
        tagged = sa.select(topics.c.entry).filter_by(topic=" ".join(topic.lower().split()))
        conditions.append(entries.c.key.in_(tagged))
    return conditions
