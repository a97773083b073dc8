"""Moves an installation from SQLite to PostgreSQL."""

from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from relay.errors import RelayError
from relay.service.routines.run import UNSURE
from relay.store.db.database import Database
from relay.store.db.routine_tables import routines, runs
from relay.store.db.transfer import copy_tables, snapshot


async def move(source: Database, target: Database, home: Path) -> int:
    """Returns the number of rows. The source never changes, and the target only on success."""
    if not target.is_shared:
        raise RelayError("Give the new database as postgresql://USER@HOST/NAME.")
    if not source.path or not source.exists:
        raise RelayError(
            f"There is no SQLite database at {source.name}; name it with --database sqlite:///PATH."
        )
    # An older format is brought up to date in the copy.
    with snapshot(source.path) as path, closing(Database(path, home)) as copy:
        await copy.write(_rearm)
        return await copy.read(lambda connection: target.create(partial(copy_tables, connection)))


def _rearm(connection: sa.Connection) -> None:
    """DBOS's queues stay behind, so what was in them is marked to be enqueued again.

    Memory's jobs need no mark: a server enqueues any that DBOS does not know.
    """
    connection.execute(routines.update().where(routines.c.due.is_not(None)).values(unarmed=True))
    update = runs.update()
    connection.execute(update.filter_by(state="queued").values(state="new"))
    # It then counts as a paused run whose conversation has gone on.
    connection.execute(update.filter_by(state="running").values(state="paused", paused_at=None))
    connection.execute(
        update.filter_by(state="sending").values(state="done", problem=UNSURE, unread=True)
    )
