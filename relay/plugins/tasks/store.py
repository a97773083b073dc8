"""Tasks in the database. Each user has their own, numbered from 1."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa

from relay.db.database import Database
from relay.db.tables import tasks

_COLUMNS = tasks.c.id, tasks.c.name, tasks.c.due, tasks.c.state


@dataclass(frozen=True)
class Task:
    id: int
    name: str
    due: date | datetime | None
    done: bool


@dataclass(frozen=True)
class Tasks:
    database: Database
    user: str

    async def add(self, name: str, due: date | datetime | None) -> Task:
        last = sa.select(sa.func.coalesce(sa.func.max(tasks.c.id), 0)).where(self._own)
        row = {"user": self.user, "name": name, "due": due and _stored(due), "state": "open"}
        insert = tasks.insert().values(id=last.scalar_subquery() + 1, **row).returning(*_COLUMNS)
        return _task(*await self.database.write(lambda c: c.execute(insert).one(), self.user))

    async def complete(self, id: int) -> Task | None:
        return await self._change(id, state="done")

    async def delete(self, id: int) -> Task | None:
        return await self._change(id, state="deleted", name="", due=None)

    async def page(
        self, due: str, now: datetime, *, done: bool = False, limit: int = 0, offset: int = 0
    ) -> tuple[list[Task], int]:
        """Some of the tasks, soonest first, and how many there are in all."""
        chosen = self._own & (tasks.c.state == ("done" if done else "open")) & _falls(due, now)
        some = sa.select(*_COLUMNS).where(chosen).order_by(tasks.c.due.nulls_last(), tasks.c.id)

        def page(connection: sa.Connection) -> tuple[list[Task], int]:
            found = [_task(*row) for row in connection.execute(some.limit(limit).offset(offset))]
            return found, connection.execute(sa.select(sa.func.count()).where(chosen)).scalar_one()

        return await self.database.read(page)

    async def _change(self, id: int, **values: str | None) -> Task | None:
        """Returns it with the name that it had."""
        it = self._own & (tasks.c.id == id) & (tasks.c.state != "deleted")

        def change(connection: sa.Connection) -> Task | None:
            row = connection.execute(sa.select(*_COLUMNS).where(it)).first()
            connection.execute(tasks.update().where(it).values(**values))
            return _task(id, row.name, row.due, values["state"] or "") if row else None

        return await self.database.write(change, self.user)

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return tasks.c.user == self.user


def _falls(due: str, now: datetime) -> sa.ColumnElement[bool]:
    def before(days: int, moment: datetime | None = None) -> sa.ColumnElement[bool]:
        day = now.date() + timedelta(days=days)
        moment = moment or datetime.combine(day, time(), now.tzinfo)
        is_date = sa.func.length(tasks.c.due) == 10
        return tasks.c.due < sa.case((is_date, _stored(day)), else_=_stored(moment))

    today = tasks.c.due.is_(None) | before(1)
    filters = {
        "today": today,
        "tomorrow": ~today & before(2),
        "week": before(7),
        "overdue": before(0, now),
        "later": ~today,
    }
    return filters.get(due, sa.true())


def _stored(due: date | datetime) -> str:
    if isinstance(due, datetime):
        return due.astimezone(UTC).isoformat(timespec="seconds")
    return due.isoformat()


def _task(id: int, name: str, due: str | None, state: str) -> Task:
    parse = date.fromisoformat if len(due or "") == 10 else datetime.fromisoformat
    return Task(id, name, parse(due) if due else None, state == "done")
