"""A memory as JSON Lines: first the user's own types, then each entry, oldest first."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from relay.errors import RelayError
from relay.manifest.source import decode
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
from relay.store.db.memory_tables import entries
from relay.wording import field_problem

_ENTRY = TypeAdapter(Entry)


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


def as_json(entry: Entry) -> str:
    return json.dumps(_ENTRY.dump_python(entry, mode="json", exclude={"line"}))


async def export(memory: Memory) -> AsyncIterator[str]:
    for uri, schema in (await memory.store.definitions()).types.items():
        if uri not in shipped().types:
            yield json.dumps({"schema": schema}) + "\n"
    after = 0
    while found := await memory.store.after(after):
        after = found[-1].id
        yield "".join(as_json(entry) + "\n" for entry in found)


async def import_(memory: Memory, data: bytes, source: str) -> tuple[int, int]:
    """All of it or none. Returns how many entries were added, and how many were there already."""
    text = await asyncio.to_thread(decode, data, source)

    def read(rows: Rows) -> tuple[int, int]:
        reading = _Reading(rows)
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
        return len(reading.drafts), reading.skipped

    return await memory.store.write(read)


@dataclass
class _Reading:
    rows: Rows
    drafts: list[EntryDraft] = field(default_factory=list)
    skipped: int = 0
    ids: dict[int, int] = field(default_factory=dict)
    """From the file's ids to this memory's."""

    def __post_init__(self) -> None:
        self._first = self.rows.last_id() + 1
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
            return
        line = _Line.model_validate(value)
        uri = self.rows.definitions.uri(line.type)
        self.rows.definitions.check(uri, line.content)
        if line.id in self.ids:
            raise RelayError(f"The id {line.id} is used twice.")
        if missing := [id for id in line.inferred_from if id not in self.ids]:
            raise RelayError(
                f"It is inferred from {missing[0]}, which no earlier line has as its id."
            )
        alike = self._known.get((uri, line.time, line_of(line.content)), [])
        if id := next((i for i in reversed(alike) if self.rows.get(i).content == line.content), 0):
            alike.remove(id)
            self.skipped += 1
        else:
            id, parents = (
                self.new_ids.stop,
                tuple(sorted({self.ids[i] for i in line.inferred_from})),
            )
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

    def _depth(self, parents: tuple[int, ...]) -> int:
        if (depth := max((self.depths[id] + 1 for id in parents), default=0)) > MOST_DEPTH:
            raise RelayError(f"Entries can be inferred from each other {MOST_DEPTH} deep.")
        return depth


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return field_problem(f"`{'.'.join(map(str, first['loc'])) or 'the line'}`", first)
    return str(error) if isinstance(error, RelayError) else "Each line must be one JSON object."
