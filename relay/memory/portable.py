"""A memory as JSON Lines: first the user's own types and agents, then each entry, oldest first."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from relay.errors import RelayError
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
from relay.memory.rows import Rows
from relay.memory.store import entries_after
from relay.store.db.memory_tables import entries
from relay.wording import field_problem

_ENTRY = TypeAdapter(Entry)
_FORGOTTEN = 0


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
    """All of it or none."""
    text = await asyncio.to_thread(decode, data, source)

    def read(rows: Rows) -> ImportCounts:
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
        rows.insert(reading.drafts, [reading.depths[id] for id in reading.new_ids])
        omissions.omit(rows, reading.to_omit)
        return reading.counts

    return await memory.store.write(read)


@dataclass
class _Reading:
    rows: Rows
    may_add_agents: bool
    drafts: list[EntryDraft] = field(default_factory=list)
    to_omit: list[omissions.Work] = field(default_factory=list)
    counts: ImportCounts = field(default_factory=ImportCounts)
    ids: dict[int, int] = field(default_factory=dict)
    """From the file's ids to this memory's, or to `_FORGOTTEN`."""

    def __post_init__(self) -> None:
        self._first = self.rows.last_id() + 1
        self._omitted = omissions.omitted(self.rows)
        self.depths: dict[int, int] = {}
        self._known: dict[tuple[object, ...], list[int]] = {}
        own = self.rows.select(entries.c.user == self.rows.user).order_by(entries.c.key.desc())
        for entry in reversed(found := self.rows.all(own)):
            self.depths[entry.id] = self._depth(entry.inferred_from)
        for entry in found:
            self._known.setdefault((entry.type, entry.time, entry.line), []).append(entry.id)

    @property
    def new_ids(self) -> range:
        return range(self._first, self._first + len(self.drafts))

    def take(self, value: Any) -> None:
        if isinstance(value, dict) and isinstance(schema := value.get("schema"), dict):
            self.rows.define("type", self.rows.definitions.new_type(schema), schema)
        elif isinstance(value, dict) and isinstance(agent := value.get("agent"), dict):
            self._take_agent(agent)
        else:
            self._take_entry(_Line.model_validate(value))

    def _take_agent(self, document: dict[str, Any]) -> None:
        # Its plugin may be added later. Whether the call only reads is checked each time it runs.
        agent = self.rows.definitions.new_agent(document)
        if (present := self.rows.definitions.agents.get(agent.name)) == agent:
            return
        if present:
            raise RelayError(f"You have another agent `{agent.name}`; rename it in this line.")
        if not self.may_add_agents:
            raise RelayError("Only the server's owner may add agents; take this line out.")
        self.rows.define("agent", agent.name, asdict(agent))
        self.counts.agents.append(agent.name)

    def _take_entry(self, line: _Line) -> None:
        uri = self.rows.definitions.uri(line.type)
        self.rows.definitions.check(uri, line.content)
        if line.id in self.ids:
            raise RelayError(f"The id {line.id} is used twice.")
        if missing := [id for id in line.inferred_from if id not in self.ids]:
            raise RelayError(
                f"It is inferred from {missing[0]}, which no earlier line has as its id."
            )
        parents = tuple(sorted({self.ids[id] for id in line.inferred_from}))
        alike = self._known.get((uri, line.time, line_of(line.content)), [])
        if id := next((i for i in reversed(alike) if self.rows.get(i).content == line.content), 0):
            alike.remove(id)
            self.counts.skipped += 1
        elif self._was_forgotten(line.agent, parents):
            id = _FORGOTTEN
            self.counts.forgotten += 1
        else:
            id = self.new_ids.stop
            self.counts.added += 1
            self.to_omit += [(self.rows.key(id), agent) for agent in line.skip_agents]
            self.depths[id] = self._depth(parents)
            self.drafts.append(
                EntryDraft(
                    type=uri,
                    content=line.content,
                    source=source_for(line.source, line.agent),
                    agent=line.agent,
                    inferred_from=parents,
                    time=line.time.timestamp() if line.time else None,
                    done=bool(line.done),
                )
            )
        if line.id is not None:
            self.ids[line.id] = id

    def _was_forgotten(self, agent: str | None, parents: tuple[int, ...]) -> bool:
        return any(
            id == _FORGOTTEN or (self.rows.key(id), agent) in self._omitted for id in parents
        )

    def _depth(self, parents: tuple[int, ...]) -> int:
        if (depth := max((self.depths[id] + 1 for id in parents), default=0)) > MOST_DEPTH:
            raise RelayError(f"Entries can be inferred from each other {MOST_DEPTH} deep.")
        return depth


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return field_problem(f"`{'.'.join(map(str, first['loc'])) or 'the line'}`", first)
    return str(error) if isinstance(error, RelayError) else "Each line must be one JSON object."
