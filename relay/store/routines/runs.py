"""The runs of routines in the database."""

import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from relay.errors import NotFoundError
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.routine_tables import routines, runs
from relay.store.db.tables import conversations

RunState = Literal["new", "queued", "running", "paused", "sending", "done", "failed"]
UNSTARTED: tuple[RunState, ...] = ("new", "queued")
ACTIVE: tuple[RunState, ...] = (*UNSTARTED, "running", "sending")
OPEN: tuple[RunState, ...] = (*ACTIVE, "paused")
BY_HAND = "by hand"
"""How the `key` of a run begins if its user started it."""
_BRIEF = runs.c["id", "user", "routine", "key", "made", "state", "unread", "problem", "paused_at"]
_KEPT_DAYS = 30


@dataclass(frozen=True)
class RoutineRun:
    id: str
    user: str
    routine: str
    key: str
    made: float
    state: RunState
    unread: bool
    problem: str | None
    paused_at: float | None
    content_type: str = ""
    body: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class StoredRuns:
    database: Database

    async def add(
        self, user: str, routine: str, key: str, body: bytes | None = None, content_type: str = ""
    ) -> tuple[str, bool]:
        """The run's id, and whether it is new. A `key` that is known makes no second run."""
        row = _new(user, routine, key) | {"body": body, "content_type": content_type}
        try:
            await self.database.change(runs.insert().values(row))
        except IntegrityError:
            if known := await self.find(runs.c.routine == routine, runs.c.key == key):
                return known[0].id, False
            raise NotFoundError("There is no such routine.") from None
        return str(row["id"]), True

    async def tick(self, user: str, routine: str, due: float, following: float | None) -> None:
        """Moves the routine on to its next time. While a run is open, the tick is left out."""
        moved = routines.update().filter_by(id=routine, due=due)
        is_busy = sa.select(sa.exists().where(runs.c.routine == routine, runs.c.state.in_(OPEN)))

        def tick(connection: sa.Connection) -> None:
            update = moved.values(due=following, unarmed=following is not None)
            if connection.execute(update).rowcount and not connection.scalar(is_busy):
                connection.execute(runs.insert().values(_new(user, routine, f"tick {due}")))

        await self.database.write(tick)

    async def get(self, id: str) -> RoutineRun | None:
        query = sa.select(*_BRIEF, runs.c.content_type, runs.c.body).filter_by(id=id)
        return next((RoutineRun(*row) for row in await self.database.rows(query)), None)

    async def find(self, *conditions: sa.ColumnElement[bool], limit: int = 200) -> list[RoutineRun]:
        """Newest first, and without their bodies."""
        query = sa.select(*_BRIEF).where(*conditions).order_by(runs.c.made.desc()).limit(limit)
        return [RoutineRun(*row) for row in await self.database.rows(query)]

    async def of_routine(self, routine: str, limit: int) -> list[RoutineRun]:
        return await self.find(runs.c.routine == routine, limit=limit)

    async def open_of(self, routine: str) -> list[RoutineRun]:
        return await self.find(runs.c.routine == routine, runs.c.state.in_(OPEN), limit=1000)

    async def to_notice(self, user: str) -> list[RoutineRun]:
        """Those that are unread or wait for approval, unless their conversation was deleted."""
        exists = sa.exists().where(conversations.c.id == runs.c.id)
        return await self.find(
            runs.c.user == user, runs.c.unread | (runs.c.state == "paused"), exists
        )

    async def count_unstarted(self, routine: str) -> int:
        unstarted = runs.c.routine == routine, runs.c.state.in_(UNSTARTED)
        return int((await self.database.rows(sa.select(sa.func.count()).where(*unstarted)))[0][0])

    async def keys_among(self, routine: str, keys: Collection[str]) -> set[str]:
        query = sa.select(runs.c.key).where(runs.c.routine == routine, runs.c.key.in_(keys))
        return {row.key for row in await self.database.rows(query)}

    async def has_work(self, until: float) -> bool:
        """Whether a run can go on, or a schedule is due by then. An idle server asks only this."""
        return bool(await self.database.read(lambda c: c.scalar(_HAS_WORK, {"until": until})))

    async def to_queue(self) -> list[RoutineRun]:
        """Oldest first: the new ones, and those whose conversation has gone on since it paused."""
        return [RoutineRun(*row) for row in await self.database.rows(_TO_QUEUE)]

    async def move(self, id: str, before: Collection[RunState], **values: Any) -> bool:
        """False if it was in none of the states `before`."""
        update = runs.update().where(runs.c.id == id, runs.c.state.in_(before))
        return await self._change(update.values(**values))

    async def drop_unstarted(self, routine: str, problem: str) -> None:
        update = runs.update().where(runs.c.routine == routine, runs.c.state.in_(UNSTARTED))
        await self.database.change(update.values(state="failed", body=None, problem=problem))

    async def mark_unqueued(self, unsure: str) -> None:
        """For when DBOS's queues are gone. A run that was sending ends with `unsure`."""

        def mark(connection: sa.Connection) -> None:
            scheduled = routines.update().where(routines.c.due.is_not(None))
            connection.execute(scheduled.values(unarmed=True))
            for change in (
                runs.update().filter_by(state="queued").values(state="new"),
                # It then counts as a paused run whose conversation has gone on.
                runs.update().filter_by(state="running").values(state="paused", paused_at=None),
                runs.update()
                .filter_by(state="sending")
                .values(state="done", problem=unsure, unread=True),
            ):
                connection.execute(change)

        await self.database.write(mark)

    async def changed_at(self, id: str) -> float | None:
        """When its conversation last changed. None if there is none."""
        rows = await self.database.rows(sa.select(conversations.c.updated).filter_by(id=id))
        return rows[0].updated if rows else None

    async def mark_read(self, user: str, id: str) -> None:
        if not await self._change(runs.update().filter_by(user=user, id=id).values(unread=False)):
            raise NotFoundError("There is no such run.")

    async def expire(self) -> None:
        old = runs.c.made < time.time() - _KEPT_DAYS * 86_400
        await self.database.change(runs.delete().where(old, runs.c.state.not_in(OPEN)))

    async def _change(self, update: sa.Update) -> bool:
        """Of one run. The list of chats shows its state."""

        def change(connection: sa.Connection) -> bool:
            if user := connection.scalar(update.returning(runs.c.user)):
                note_change(connection, user, "conversations")
            return bool(user)

        return await self.database.write(change)


_HAS_GONE_ON = (runs.c.state == "paused") & ~sa.exists().where(
    conversations.c.id == runs.c.id, conversations.c.updated == runs.c.paused_at
)
_HAS_WORK = sa.select(
    sa.exists().where(routines.c.due <= sa.bindparam("until"))
    | sa.exists().where(runs.c.state.in_(ACTIVE))
    | sa.select(runs.c.id).where(_HAS_GONE_ON).exists()
)
_TO_QUEUE = (
    sa.select(*_BRIEF).where((runs.c.state == "new") | _HAS_GONE_ON).order_by("made").limit(200)
)


def _new(user: str, routine: str, key: str) -> dict[str, Any]:
    row = {"id": uuid.uuid4().hex, "user": user, "routine": routine, "key": key}
    return row | {"made": time.time(), "state": "new", "unread": False, "content_type": ""}
