"""Tasks in SQLite. Each user has their own, numbered from 1."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tasks (
    user TEXT NOT NULL,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    due TEXT,  -- a date, or a time in UTC
    state TEXT NOT NULL DEFAULT 'open',  -- a deleted task keeps its row, so no id is used twice
    PRIMARY KEY (user, id)
)
"""
_BY_TODAY = "(due IS NULL OR due < iif(length(due) = 10, :day1, :midnight1))"
_FILTERS = {
    "today": _BY_TODAY,
    "tomorrow": f"NOT {_BY_TODAY} AND due < iif(length(due) = 10, :day2, :midnight2)",
    "week": "due < iif(length(due) = 10, :day7, :midnight7)",
    "overdue": "due < iif(length(due) = 10, :day0, :now)",
    "later": f"NOT {_BY_TODAY}",
    "any": "true",
}


@dataclass(frozen=True)
class Task:
    id: int
    name: str
    due: date | datetime | None
    done: bool


@dataclass(frozen=True)
class Tasks:
    path: Path
    user: str

    def add(self, name: str, due: date | datetime | None) -> Task:
        [task] = self._change(
            "INSERT INTO tasks (user, id, name, due)"
            " SELECT :user, coalesce(max(id), 0) + 1, :name, :due FROM tasks WHERE user = :user",
            name=name,
            due=due and _stored(due),
        )
        return task

    def complete(self, id: int) -> Task | None:
        return self._set_state(id, "done")

    def delete(self, id: int) -> Task | None:
        return self._set_state(id, "deleted")

    def page(
        self, due: str, now: datetime, *, done: bool = False, limit: int = 0, offset: int = 0
    ) -> tuple[list[Task], int]:
        """Some of the tasks, soonest first, and how many there are in all."""
        values = {"user": self.user, "now": _stored(now), "limit": limit, "offset": offset}
        values["state"] = "done" if done else "open"
        for ahead in (0, 1, 2, 7):
            day = now.date() + timedelta(days=ahead)
            values[f"day{ahead}"] = _stored(day)
            values[f"midnight{ahead}"] = _stored(datetime.combine(day, time(), now.tzinfo))
        source = f"FROM tasks WHERE user = :user AND state = :state AND {_FILTERS[due]}"
        order = "ORDER BY due IS NULL, due, id LIMIT :limit OFFSET :offset"
        with self._database() as database:
            rows = database.execute(f"SELECT id, name, due, state {source} {order}", values)
            tasks = [_task(*row) for row in rows]
            return tasks, database.execute(f"SELECT count(*) {source}", values).fetchone()[0]

    def _set_state(self, id: int, state: str) -> Task | None:
        update = (
            "UPDATE tasks SET state = :state WHERE user = :user AND id = :id AND state != 'deleted'"
        )
        return next(iter(self._change(update, id=id, state=state)), None)

    def _change(self, statement: str, **values: object) -> list[Task]:
        with self._database() as database:
            rows = database.execute(
                f"{statement} RETURNING id, name, due, state", {"user": self.user, **values}
            ).fetchall()
            database.execute(
                "UPDATE tasks SET name = '', due = NULL"
                " WHERE user = ? AND state = 'deleted' AND name != ''",
                [self.user],
            )
        return [_task(*row) for row in rows]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=10)) as database, database:
            database.execute(_SCHEMA)
            yield database


def _stored(due: date | datetime) -> str:
    if isinstance(due, datetime):
        return due.astimezone(UTC).isoformat(timespec="seconds")
    return due.isoformat()


def _task(id: int, name: str, due: str | None, state: str) -> Task:
    parse = date.fromisoformat if len(due or "") == 10 else datetime.fromisoformat
    return Task(id, name, parse(due) if due else None, state == "done")
