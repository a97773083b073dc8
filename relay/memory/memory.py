"""`Memory`: one user's entries."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from relay.errors import RelayError
from relay.files import home_folder
from relay.manifest.model import Manifest
from relay.memory import meaning, omissions, searching
from relay.memory.entry import MOST_PARENTS, Entry, EntryDraft, Hit, Source, line_of, source_for
from relay.memory.rows import Rows
from relay.memory.store import MemoryStore, filters
from relay.models.embedding.choice import chosen_embedder
from relay.names import OWNER
from relay.store.db.database import Database
from relay.store.db.memory_tables import entries

_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Memory:
    """Make one with `Memory.open`. A `type` is a schema's URI, or the last part of it."""

    _database: Database
    user: str = OWNER

    @property
    def store(self) -> MemoryStore:
        """For this package alone."""
        return MemoryStore(self._database, self.user)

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

        return await self.store.write(add)

    async def get(self, id: int) -> Entry:
        return await self.store.read(lambda rows: rows.get(id))

    async def sources(self, id: int) -> list[Entry]:
        """All that it was inferred from, however indirectly, oldest first."""
        return await self.store.read(lambda rows: rows.relatives([id], derived=False))

    async def derived(self, id: int) -> list[Entry]:
        return await self.store.read(lambda rows: rows.relatives([id], derived=True))

    async def forget(self, id: int) -> list[Entry]:
        """Returns all that is gone: the entry, and what was inferred from it."""
        return await self.store.write(lambda rows: omissions.forget(rows, id))

    async def search(
        self,
        query: str,
        *,
        type: str | None = None,
        topic: str | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> list[Hit]:
        near = await self._near(query)
        return await self.store.read(
            lambda rows: searching.search(
                rows, query, near, limit, offset, filters(rows, type, topic)
            )
        )

    async def _near(self, query: str) -> list[int]:
        """The keys of the passages whose meaning is close to the query's."""
        if not any(map(str.isalpha, query)):
            return []
        # In a thread, as the first call imports the model's libraries.
        if not (embedder := await asyncio.to_thread(chosen_embedder)):
            return []
        passages = await self.store.read(searching.newest_passages)
        vectors = meaning.vectors_of(self.user, embedder)
        return await asyncio.to_thread(vectors.nearest, query, passages)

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
            query = rows.select(entries.c.user == self.user, *filters(rows, type, topic))
            if before is not None:
                key = rows.key(rows.get(before).id)
                time = rows.connection.scalar(sa.select(entries.c.time).filter_by(key=key))
                query = query.where(sa.tuple_(entries.c.time, entries.c.key) < (time, key))
            return rows.all(
                query.order_by(entries.c.time.desc(), entries.c.key.desc()).limit(limit)
            )

        return await self.store.read(timeline)

    async def follow(
        self, *, after: int | None = None, type: str | None = None
    ) -> AsyncGenerator[Entry]:
        """Each entry after the id `after`, in order and for ever. By default, from now on."""
        after = await self.store.last() if after is None else after
        while True:
            for entry in (found := await self.store.after(after, type)):
                after = entry.id
                yield entry
            await asyncio.sleep(0 if found else _LOOK_SECONDS)

    async def define(
        self, document: dict[str, Any], manifests: Sequence[Manifest] | None = None
    ) -> str:
        """Adds a type, given its JSON Schema; or adds or replaces an agent. Returns its name."""

        def define(rows: Rows) -> str:
            if not {"on", "produces", "call", "prompt"} & document.keys():
                rows.define("type", uri := rows.definitions.new_type(document), document)
                return uri
            agent = rows.definitions.new_agent(document, manifests)
            rows.define("agent", agent.name, asdict(agent))
            return agent.name

        return await self.store.write(define)
