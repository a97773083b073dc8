"""The task list, which is the to-dos of a user's memory."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import sqlalchemy as sa

from relay.memory import Entry, Memory, omissions
from relay.memory.entry import TO_DO, Source
from relay.memory.rows import Rows, due_in, sortable
from relay.store.db.memory_tables import entries


@dataclass(frozen=True)
class Task:
    id: int
    name: str
    due: date | datetime | None
    done: bool


@dataclass(frozen=True)
class Tasks:
    memory: Memory

    async def add(self, name: str, due: date | datetime | None, source: Source) -> Task:
        # With the user's own offset, since a model reads the entry as it is.
        content = {"text": name, **({"reminder": due.isoformat()} if due else {})}
        return _task(await self.memory.add(TO_DO, content, source=source))

    async def complete(self, id: int, *, done: bool = True) -> Task | None:
        def complete(rows: Rows) -> Task | None:
            found = rows.connection.execute(entries.update().where(_is(rows, id)).values(done=done))
            return _task(rows.get(id)) if found.rowcount else None

        return await self.memory.store.write(complete)

    async def delete(self, id: int) -> Task | None:
        def delete(rows: Rows) -> Task | None:
            exists = rows.all(rows.select(_is(rows, id)))
            return _task(omissions.forget(rows, id)[0]) if exists else None

        return await self.memory.store.write(delete)

    async def page(
        self, due: str, now: datetime, *, done: bool = False, limit: int | None = 0, offset: int = 0
    ) -> tuple[list[Task], int]:
        """Some of the tasks, soonest first, and how many there are in all."""
        chosen = (entries.c.user == self.memory.user) & (entries.c.done == done) & _falls(due, now)

        def page(rows: Rows) -> tuple[list[Task], int]:
            some = rows.select(chosen, whole=True).order_by(
                entries.c.due.nulls_last(), entries.c.key
            )
            total = rows.connection.execute(sa.select(sa.func.count()).where(chosen)).scalar_one()
            return list(map(_task, rows.all(some.limit(limit).offset(offset)))), total

        return await self.memory.store.read(page)


def _is(rows: Rows, id: int) -> sa.ColumnElement[bool]:
    return (entries.c.key == rows.key(id)) & (entries.c.type == TO_DO)


def _falls(due: str, now: datetime) -> sa.ColumnElement[bool]:
    def before(days: int, moment: datetime | None = None) -> sa.ColumnElement[bool]:
        day = now.date() + timedelta(days=days)
        moment = moment or datetime.combine(day, time(), now.tzinfo)
        is_date = sa.func.length(entries.c.due) == 10
        return entries.c.due < sa.case((is_date, sortable(day)), else_=sortable(moment))

    today = entries.c.due.is_(None) | before(1)
    filters = {
        "today": today,
        "tomorrow": ~today & before(2),
        "week": before(7),
        "overdue": before(0, now),
        "reached": before(1, now),
        "later": ~today,
    }
    return filters.get(due, sa.true())


def _task(entry: Entry) -> Task:
    content = entry.content or {}
    due = due_in(content["reminder"]) if "reminder" in content else None
    return Task(entry.id, content["text"], due, bool(entry.done))
