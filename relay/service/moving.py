"""Moves an installation from SQLite to PostgreSQL."""

from contextlib import closing
from functools import partial
from pathlib import Path

from relay.errors import RelayError
from relay.service.routines.run import UNSURE
from relay.store.db.database import Database
from relay.store.db.transfer import copy_tables, snapshot
from relay.store.routines.runs import StoredRuns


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
        # DBOS's queues stay behind. A server enqueues memory's jobs again by itself.
        await StoredRuns(copy).mark_unqueued(UNSURE)
        return await copy.read(lambda connection: target.create(partial(copy_tables, connection)))
