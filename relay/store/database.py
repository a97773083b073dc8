"""Opens the database on first use, brings it up to date, and runs transactions off the loop."""

import asyncio
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from relay.core.errors import RelayError

T = TypeVar("T")
REVISION = "0001"


class Database:
    def __init__(self, location: str | Path) -> None:
        """`location` is a SQLite file, or its `sqlite:///` URL."""
        try:
            url = sa.make_url(location) if "://" in str(location) else None  # type: ignore[arg-type]
        except (ArgumentError, ValueError):
            url = sa.URL.create("unknown")
        if url and (url.drivername != "sqlite" or url.database in (None, "", ":memory:")):
            raise RelayError("The database must be a SQLite file: sqlite:///PATH.")
        self._path = Path(url.database or "" if url else location).expanduser()
        self._engine: sa.Engine | None = None
        self._opening = threading.Lock()

    @property
    def exists(self) -> bool:
        return self._engine is not None or self._path.exists()

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.to_thread(self._transaction, work, "BEGIN")

    async def write(self, work: Callable[[sa.Connection], T]) -> T:
        # A transaction that reads first cannot wait for the write lock later; it would fail.
        return await asyncio.to_thread(self._transaction, work, "BEGIN IMMEDIATE")

    def lock(self, name: str) -> BaseFileLock:
        """One that holds across processes, and that a crash releases."""
        return FileLock(Path(f"{self._path}-locks") / name, blocking=False, thread_local=False)

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()

    def _transaction(self, work: Callable[[sa.Connection], T], begin: str) -> T:
        try:
            with self._open().begin() as connection:
                connection.exec_driver_sql(begin)
                return work(connection)
        except IntegrityError:
            raise
        except (DBAPIError, OSError) as error:
            reason = getattr(error, "orig", None) or error
            raise RelayError(f"The database {self._path} cannot be used: {reason}.") from None

    def _open(self) -> sa.Engine:
        with self._opening:
            if self._engine is None:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._path.exists():
                    self._path.touch(mode=0o600)
                engine = sa.create_engine(
                    sa.URL.create("sqlite", database=str(self._path)),
                    connect_args={"timeout": 30},
                    hide_parameters=True,
                )
                sa.event.listen(engine, "connect", _configure)
                # One process at a time: SQLite does not wait its turn to change the journal mode.
                with self.lock("opening").acquire(blocking=True):
                    self._migrate(engine)
                self._engine = engine
            return self._engine

    def _migrate(self, engine: sa.Engine) -> None:
        with engine.begin() as connection:
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
                if found == REVISION:
                    return
                if found and found > REVISION:
                    raise RelayError(
                        f"{self._path} was written by a newer Relay; upgrade this one."
                    )
            # Imported late: it is slow to load, and needed once for each upgrade.
            from alembic import command, config

            connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "relay.store:migrations")
            command.upgrade(settings, "head")


def _configure(connection: Any, _: object) -> None:
    # The driver's own transactions leave out reads and schema changes.
    connection.isolation_level = None
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
