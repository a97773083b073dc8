"""Routines in the database."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from relay.errors import RelayError
from relay.store.db.database import Database
from relay.store.db.memory_tables import entries
from relay.store.db.routine_tables import routines


@dataclass(frozen=True)
class StoredRoutine:
    id: str
    user: str
    definition: dict[str, Any]
    made: float
    paused: str | None
    failures: int
    due: float | None
    unarmed: bool
    reminders: bool
    hook: str | None
    secrets: bytes = field(repr=False)


@dataclass(frozen=True)
class StoredRoutines:
    database: Database

    async def add(self, routine: StoredRoutine, most: int) -> None:
        count = sa.select(sa.func.count()).where(routines.c.user == routine.user)

        def add(connection: sa.Connection) -> None:
            if connection.execute(count).scalar_one() >= most:
                raise RelayError(f"A user may have {most:,} routines; delete one first.")
            connection.execute(routines.insert().values(vars(routine)))

        await self.database.write(add, routine.user)

    async def update(self, id: str, **values: Any) -> None:
        await self.database.change(routines.update().filter_by(id=id).values(**values))

    async def delete(self, id: str) -> None:
        """The conversations of its runs stay."""
        await self.database.change(routines.delete().filter_by(id=id))

    async def find(self, **columns: Any) -> list[StoredRoutine]:
        query = routines.select().filter_by(**columns).order_by(routines.c.made)
        return [StoredRoutine(*row) for row in await self.database.rows(query)]

    async def get(self, **columns: Any) -> StoredRoutine | None:
        return next(iter(await self.find(**columns)), None)

    async def to_arm(self, until: float) -> list[StoredRoutine]:
        query = routines.select().where(routines.c.due <= until, routines.c.unarmed)
        return [StoredRoutine(*row) for row in await self.database.rows(query)]

    async def with_reminders_around(self, now: datetime, past: timedelta) -> list[StoredRoutine]:
        """Those that send reminders, of users who have one due lately or today."""
        day = timedelta(days=1)
        is_near = entries.c.due.between(f"{now - past - day:%Y-%m-%d}", f"{now + 2 * day:%Y-%m-%d}")
        has_one = sa.exists().where(entries.c.user == routines.c.user, ~entries.c.done, is_near)
        query = routines.select().where(routines.c.reminders, routines.c.paused.is_(None), has_one)
        return [StoredRoutine(*row) for row in await self.database.rows(query)]

    async def mark_armed(self, armed: Sequence[StoredRoutine]) -> None:
        """Unless its time has changed meanwhile."""

        def mark(connection: sa.Connection) -> None:
            for one in armed:
                same = routines.update().filter_by(id=one.id, due=one.due)
                connection.execute(same.values(unarmed=False))

        await self.database.write(mark)
