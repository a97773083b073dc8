"""Entries in the database, within one transaction.

An entry's key is its user's number followed by its id, and a passage's key is its entry's followed
by its position. So one user's rows are one range, in the full-text index too.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from relay.errors import NotFoundError, RelayError
from relay.memory.definitions import Agent, Definitions, shipped
from relay.memory.entry import (
    MOST_DEPTH,
    TO_DO,
    TOPICS,
    Entry,
    EntryDraft,
    line_of,
    passages_of,
    text_of,
)
from relay.store.db.memory_tables import (
    definitions,
    entries,
    inferences,
    memories,
    passages,
    topics,
)
from relay.store.search.passages import add_passages

IDS = 2**30
PASSAGES = 2**12
_INDEXED_AT_ONCE, _INDEXED_CHARS = 200, 50_000
_BRIEF = [column for column in entries.c if column is not entries.c.content]


@dataclass
class Rows:
    connection: sa.Connection
    user: str

    @cached_property
    def base(self) -> int:
        """The key of id 0. Negative for a user with no memory yet, so that nothing is found."""
        number = self.connection.scalar(sa.select(memories.c.number).filter_by(user=self.user))
        return (-1 if number is None else int(number)) * IDS

    def key(self, id: int) -> int:
        return self.base + (id if 0 < id < IDS else 0)

    def owns(self, key: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        return key.between(self.base, self.base + IDS - 1)

    @cached_property
    def definitions(self) -> Definitions:
        own = self.connection.execute(definitions.select().filter_by(user=self.user)).all()
        return Definitions(
            {**shipped().types, **{r.name: r.body for r in own if r.kind == "type"}},
            {**shipped().agents, **{r.name: Agent(**r.body) for r in own if r.kind == "agent"}},
        )

    def define(self, kind: str, name: str, body: dict[str, Any] | None) -> bool:
        """None removes it. Returns whether there was one before."""
        which = {"user": self.user, "kind": kind, "name": name}
        before = self.connection.execute(definitions.delete().filter_by(**which)).rowcount
        if body is not None:
            self.connection.execute(definitions.insert().values(body=body, **which))
        self.__dict__.pop("definitions", None)
        return bool(before)

    def select(self, *conditions: sa.ColumnElement[bool], whole: bool = False) -> sa.Select[Any]:
        return sa.select(*(entries.c if whole else _BRIEF)).where(*conditions)

    def all(self, query: sa.Select[Any]) -> list[Entry]:
        return [_entry(row) for row in self.connection.execute(query).mappings()]

    def get(self, id: int) -> Entry:
        for entry in self.all(self.select(entries.c.key == self.key(id), whole=True)):
            return entry
        raise NotFoundError(f"There is no entry {id}.")

    def related(self, ids: Collection[int], *, derived: bool) -> sa.Select[Any]:
        """The keys of all that was inferred from these, or else of all their sources."""
        near, far = inferences.c.parent, inferences.c.entry
        near, far = (near, far) if derived else (far, near)
        first = (
            sa.select(far.label("key"))
            .where(near.in_(map(self.key, ids)))
            .cte(recursive=True, nesting=True)
        )
        found = first.union(sa.select(far).join(first, near == first.c.key))
        return sa.select(found.c.key)

    def relatives(self, ids: Collection[int], *, derived: bool) -> list[Entry]:
        query = self.select(entries.c.key.in_(self.related(ids, derived=derived)))
        return self.all(query.order_by(entries.c.key))

    def add(self, draft: EntryDraft) -> Entry:
        self.definitions.check(draft.type, draft.content)
        depths = [self.depth(id) for id in draft.inferred_from]
        if max(depths, default=0) >= MOST_DEPTH:
            raise RelayError(f"Entries can be inferred from each other {MOST_DEPTH} deep.")
        if draft.agent and draft.inferred_from:
            before = [
                *map(self.get, draft.inferred_from),
                *self.relatives(draft.inferred_from, derived=False),
            ]
            if any(entry.agent == draft.agent for entry in before):
                raise RelayError(f"{draft.agent} cannot infer from its own work; that would loop.")
        id = self.take_ids(1)
        key = self.key(id)
        row = self.row(key, draft, max(depths, default=-1) + 1, time.time())
        self.connection.execute(entries.insert(), row)
        if links := [{"entry": key, "parent": self.key(id)} for id in draft.inferred_from]:
            self.connection.execute(inferences.insert(), links)
        self._index([row])
        return _entry(row)

    def take_ids(self, count: int) -> int:
        """Returns the first."""
        last = self.last_id()
        self.connection.execute(
            memories.update().filter_by(user=self.user).values(last=last + count)
        )
        return last + 1

    def index_some(self, keys: Sequence[int]) -> int:
        """Lets search find these entries. It stops after a moment, and returns how many it did."""
        keys = keys[:_INDEXED_AT_ONCE]
        firsts = passages.c.rowid.in_([key * PASSAGES for key in keys])
        had = set(self.connection.scalars(sa.select(passages.c.rowid).where(firsts)))
        lacking = [key for key in keys if key * PASSAGES not in had]
        query = sa.select(entries.c.key, entries.c.type, entries.c.content)
        found, room = list[Any](), _INDEXED_CHARS
        with self.connection.execute(
            query.where(entries.c.key.in_(lacking)).order_by(entries.c.key)
        ) as result:
            for row in result.mappings():
                if room < 0:
                    keys = keys[: keys.index(row["key"])]
                    break
                found.append(row)
                room -= len(text_of(row["content"]))
        self._index(found)
        return len(keys)

    def last_id(self) -> int:
        """Forgotten entries count, so that no id is used twice."""
        query = sa.select(memories.c.last).filter_by(user=self.user)
        while (last := self.connection.scalar(query)) is None:
            number = sa.select(sa.func.coalesce(sa.func.max(memories.c.number), -1) + 1)
            row = {"user": self.user, "number": number.scalar_subquery(), "last": 0}
            # On PostgreSQL, another new user may take the number first.
            with suppress(IntegrityError), self.connection.begin_nested():
                self.connection.execute(memories.insert().values(row))
            self.__dict__.pop("base", None)
        return int(last)

    def forget(self, id: int) -> list[Entry]:
        gone = [self.get(id), *self.relatives([id], derived=True)]
        removal = entries.delete().where(entries.c.key == sa.bindparam("gone"))
        self.connection.execute(removal, [{"gone": self.key(entry.id)} for entry in gone])
        return gone

    def depth(self, id: int) -> int:
        depth = self.connection.scalar(sa.select(entries.c.depth).filter_by(key=self.key(id)))
        if depth is None:
            raise NotFoundError(f"There is no entry {id}.")
        return int(depth)

    def row(self, key: int, draft: EntryDraft, depth: int, now: float) -> dict[str, Any]:
        is_to_do = draft.type == TO_DO
        reminder = draft.content.get("reminder") if is_to_do else None
        return {
            "key": key,
            "user": self.user,
            "type": draft.type,
            "time": now if draft.time is None else draft.time,
            "source": draft.source,
            "agent": draft.agent,
            "parents": list(draft.inferred_from),
            "depth": depth,
            "is_new": True,
            "done": draft.done if is_to_do else None,
            "due": reminder and sortable(due_in(reminder)),
            "line": line_of(draft.content),
            "content": draft.content,
        }

    def _index(self, some: Sequence[Any]) -> None:
        texts = {
            row["key"] * PASSAGES + position: text
            for row in some
            for position, text in enumerate(passages_of(text_of(row["content"])))
        }
        add_passages(self.connection, texts)
        for row in some:
            if row["type"] == TOPICS:
                self._tag(row["key"], row["content"]["topics"])

    def _tag(self, key: int, names: list[str]) -> None:
        about = [key, *self.connection.scalars(self.related([key % IDS], derived=False))]
        rows = [
            {"topic": topic, "entry": entry, "named_by": key}
            for topic in {" ".join(name.lower().split()) for name in names}
            for entry in about
        ]
        self.connection.execute(topics.insert(), rows)


def due_in(reminder: str) -> date | datetime:
    try:
        if len(reminder) == 10:
            return date.fromisoformat(reminder)
        return datetime.fromisoformat(reminder.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise RelayError(f"`{reminder}` is not a time that a reminder can have.") from None


def sortable(due: date | datetime) -> str:
    if isinstance(due, datetime):
        return due.astimezone(UTC).isoformat(timespec="seconds")
    return due.isoformat()


def _entry(row: Any) -> Entry:
    return Entry(
        id=row["key"] % IDS,
        owner=row["user"],
        type=row["type"],
        time=datetime.fromtimestamp(row["time"], UTC),
        source=row["source"],
        agent=row["agent"],
        inferred_from=tuple(row["parents"]),
        line=row["line"],
        content=row.get("content"),
        done=row["done"],
    )
