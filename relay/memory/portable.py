"""A memory as JSON Lines: first the user's own types and agents, then each entry, oldest first."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from relay.errors import ConflictError, RelayError, UnavailableError
from relay.manifest.source import decode
from relay.memory import omissions
from relay.memory.definitions import shipped
from relay.memory.entry import (
    MOST_DEPTH,
    MOST_PARENTS,
    Entry,
    EntryDraft,
    Source,
    line_of,
    source_for,
)
from relay.memory.memory import Memory
from relay.memory.rows import IDS, Rows
from relay.memory.store import entries_after
from relay.store.db.bulk import bound, insert_bound
from relay.store.db.memory_tables import entries, inferences
from relay.wording import field_problem
from relay.workers import in_thread_of

_ENTRY = TypeAdapter(Entry)
_FORGOTTEN = 0
_WAIT_SECONDS = 600
_HOUR = 3600
_KEY, _PARENTS = map(entries.c.keys().index, ("key", "parents"))


class _Line(BaseModel, extra="forbid"):
    type: str
    content: dict[str, Any]
    id: int | None = None
    time: AwareDatetime | None = Field(
        default=None, gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)
    )
    source: Source | None = None
    agent: str | None = None
    inferred_from: list[int] = Field(default=[], max_length=MOST_PARENTS)
    done: bool | None = None
    owner: str | None = None
    skip_agents: set[Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=100)]] = set()


@dataclass
class ImportCounts:
    added: int = 0
    skipped: int = 0
    """They were there already."""
    forgotten: int = 0
    """An agent made them of an entry that is here, and they have since been forgotten."""
    agents: list[str] = field(default_factory=list)
    """The names of those that were added."""


def as_json(entry: Entry, skip_agents: Sequence[str] = ()) -> str:
    line = _ENTRY.dump_python(entry, mode="json", exclude={"line"})
    return json.dumps(line | {"skip_agents": skip_agents} if skip_agents else line)


async def export(memory: Memory) -> AsyncIterator[str]:
    definitions = await memory.store.definitions()
    for uri, schema in definitions.types.items():
        if uri not in shipped().types:
            yield json.dumps({"schema": schema}) + "\n"
    for name, agent in definitions.agents.items():
        if name not in shipped().agents:
            document = {key: value for key, value in asdict(agent).items() if value}
            yield json.dumps({"agent": document}) + "\n"
    after = 0
    while lines := await memory.store.read(partial(_lines_after, after)):
        after = max(lines)
        yield "".join(lines.values())


def _lines_after(id: int, rows: Rows) -> dict[int, str]:
    found = entries_after(rows, id)
    skipped: dict[int, list[str]] = {rows.key(entry.id): [] for entry in found}
    for key, agent in sorted(omissions.never_to_be_made(rows, found)):
        skipped[key].append(agent)
    return {entry.id: as_json(entry, skipped[rows.key(entry.id)]) + "\n" for entry in found}


async def import_(
    memory: Memory, data: bytes, source: str, *, may_add_agents: bool = True
) -> ImportCounts:
    """All of it or none. It is checked first, so that only storing it holds the writer."""
    store = memory.store
    text = await in_thread_of(memory.user, decode, data, source)

    def read(rows: Rows) -> _Reading:
        reading = _Reading(rows, may_add_agents)
        for number, line in enumerate(
            text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
        ):
            try:
                if line.strip():
                    reading.take(json.loads(line))
            except (RelayError, ValueError, RecursionError) as error:
                raise RelayError(
                    f"{source}:{number}: {_reason(error)} Nothing was imported."
                ) from None
        return reading

    # Two imports of one file at once would each find its entries missing.
    async with store.database.locked(f"import {memory.user}", _WAIT_SECONDS) as is_alone:
        if not is_alone:
            raise ConflictError("Another import is under way; try again after it.")
        keys = None
        while keys is None:
            reading = await store.read_at_length(read)
            keys = await store.write(reading.store)
    # The import has happened. If indexing fails, it is done when the agents next look.
    with suppress(UnavailableError):
        while keys:
            keys = keys[await store.write(partial(Rows.index_some, keys=keys)) :]
    return reading.counts


class _Reading:
    """A new entry has an id from `IDS` on, until it is stored."""

    def __init__(self, rows: Rows, may_add_agents: bool) -> None:
        self.rows, self.may_add_agents = rows, may_add_agents
        self.counts = ImportCounts()
        self.ids: dict[int, int] = {}
        """From the file's ids to this memory's, or to `_FORGOTTEN`."""
        self._before = self.definitions = rows.definitions
        self._defined: list[tuple[str, str, dict[str, Any]]] = []
        self._new: list[list[Any]] = []
        self._parents: dict[int, tuple[int, ...]] = {}
        self._to_omit: list[tuple[int, str]] = []
        self._depths: dict[int, int] = {}
        self._known: dict[int, dict[tuple[object, ...], list[int]]] = {}
        self._omitted, self._now = omissions.omitted(rows), time.time()

    def take(self, value: Any) -> None:
        if isinstance(value, dict) and isinstance(schema := value.get("schema"), dict):
            uri = self.definitions.new_type(schema)
            self.definitions = replace(
                self.definitions, types={**self.definitions.types, uri: schema}
            )
            self._defined.append(("type", uri, schema))
        elif isinstance(value, dict) and isinstance(agent := value.get("agent"), dict):
            self._take_agent(agent)
        else:
            self._take_entry(_Line.model_validate(value))

    def store(self, rows: Rows) -> range | None:
        """Returns the new keys. None if what the file was checked against has changed since."""
        if rows.definitions != self._before or not self._are_parents_there(rows):
            return None
        for definition in self._defined:
            rows.define(*definition)
        first = rows.take_ids(len(self._new))
        keys = range(rows.base + first, rows.base + first + len(self._new))
        links = []
        for key, row in zip(keys, self._new, strict=True):
            row[_KEY] = key
        for at, parents in self._parents.items():
            ids = [id if id < IDS else first + id - IDS for id in parents]
            self._new[at][_PARENTS] = json.dumps(ids)
            links += [(keys[at], rows.key(id)) for id in ids]
        insert_bound(rows.connection, entries, self._new)
        insert_bound(rows.connection, inferences, links)
        omissions.omit(rows, ((keys[at], agent) for at, agent in self._to_omit))
        return keys

    def _are_parents_there(self, rows: Rows) -> bool:
        old = {rows.key(id) for ids in self._parents.values() for id in ids if id < IDS}
        between = entries.c.key.between(min(old, default=0), max(old, default=-1))
        return old <= set(rows.connection.scalars(sa.select(entries.c.key).where(between)))

    def _take_agent(self, document: dict[str, Any]) -> None:
        # Its plugin may be added later. Whether the call only reads is checked each time it runs.
        agent = self.definitions.new_agent(document)
        if (present := self.definitions.agents.get(agent.name)) == agent:
            return
        if present:
            raise RelayError(f"You have another agent `{agent.name}`; rename it in this line.")
        if not self.may_add_agents:
            raise RelayError("Only the server's owner may add agents; take this line out.")
        self.definitions = replace(
            self.definitions, agents={**self.definitions.agents, agent.name: agent}
        )
        self._defined.append(("agent", agent.name, asdict(agent)))
        self.counts.agents.append(agent.name)

    def _take_entry(self, line: _Line) -> None:
        uri = self.definitions.uri(line.type)
        self.definitions.check(uri, line.content)
        if line.id in self.ids:
            raise RelayError(f"The id {line.id} is used twice.")
        if missing := [id for id in line.inferred_from if id not in self.ids]:
            raise RelayError(
                f"It is inferred from {missing[0]}, which no earlier line has as its id."
            )
        parents = tuple(sorted({self.ids[id] for id in line.inferred_from}))
        alike = self._alike(uri, line.time, line.content) if line.time else []
        if id := next((i for i in reversed(alike) if self.rows.get(i).content == line.content), 0):
            alike.remove(id)
            self.counts.skipped += 1
        elif self._was_forgotten(line.agent, parents):
            id = _FORGOTTEN
            self.counts.forgotten += 1
        else:
            id = self._add(uri, line, parents)
            self.counts.added += 1
        if line.id is not None:
            self.ids[line.id] = id

    def _add(self, uri: str, line: _Line, parents: tuple[int, ...]) -> int:
        at, depth = len(self._new), self._depth(parents)
        draft = EntryDraft(
            type=uri,
            content=line.content,
            source=source_for(line.source, line.agent),
            agent=line.agent,
            time=line.time.timestamp() if line.time else None,
            done=bool(line.done),
        )
        self._new.append(bound(entries, self.rows.row(0, draft, depth, self._now)))
        self._to_omit += [(at, agent) for agent in line.skip_agents]
        self._depths[IDS + at] = depth
        if parents:
            self._parents[at] = parents
        return IDS + at

    def _alike(self, uri: str, moment: datetime, content: dict[str, Any]) -> list[int]:
        """The ids that may be this entry, newest first. Only the hours in the file are read."""
        hour = int(moment.timestamp() // _HOUR)
        if hour not in self._known:
            known = self._known[hour] = {}
            # With a margin, as a stored time is rounded when it is read.
            near = entries.c.time.between(hour * _HOUR - 1, (hour + 1) * _HOUR + 1)
            query = self.rows.select(entries.c.user == self.rows.user, near)
            for entry in sorted(self.rows.all(query), key=lambda entry: -entry.id):
                known.setdefault((entry.type, entry.time, entry.line), []).append(entry.id)
        return self._known[hour].get((uri, moment, line_of(content)), [])

    def _was_forgotten(self, agent: str | None, parents: tuple[int, ...]) -> bool:
        return any(
            id == _FORGOTTEN or (self.rows.key(id), agent) in self._omitted for id in parents
        )

    def _depth(self, parents: tuple[int, ...]) -> int:
        depths = (self._depths[id] if id >= IDS else self.rows.depth(id) for id in parents)
        if (depth := max(depths, default=-1) + 1) > MOST_DEPTH:
            raise RelayError(f"Entries can be inferred from each other {MOST_DEPTH} deep.")
        return depth


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return field_problem(f"`{'.'.join(map(str, first['loc'])) or 'the line'}`", first)
    return str(error) if isinstance(error, RelayError) else "Each line must be one JSON object."
