"""Opens the database on first use, brings it up to date, and runs transactions off the loop."""

import asyncio
import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from relay.errors import RelayError, UnavailableError
from relay.store.db.guard import GUARD
from relay.store.db.postgres import Postgres
from relay.store.db.sqlite import InMemory, Sqlite

T = TypeVar("T")
REVISION = "0010"
_RETRY_SECONDS = 0.03


class Database:
    def __init__(self, location: str | Path, home: Path | None = None) -> None:
        """`location` is a URL or a SQLite file. `home` may hold older data to take over."""
        self._backend = _backend(location)
        self._home = None if isinstance(self._backend, InMemory) else home
        self.name = self._backend.name
        self.is_shared = isinstance(self._backend, Postgres)
        self.path = self._backend.path
        self._engine: sa.Engine | None = None
        self._opening = threading.Lock()
        # Threads of its own, as the loop's are also those that wait for slow name lookups.
        self._readers = ThreadPoolExecutor(self._backend.readers)
        self._writers = ThreadPoolExecutor(self._backend.writers)
        # One thread, so that a release always comes after the attempt that it belongs to.
        self._locker = ThreadPoolExecutor(1)
        self._held: set[str] = set()

    @property
    def exists(self) -> bool:
        return self._engine is not None or self._backend.exists

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._transaction, work, False, ""))

    def read_here(self, work: Callable[[sa.Connection], T]) -> T:
        """Blocks. It is for long work, which must not take a reader from everyone else."""
        return self._transaction(work, False, "")

    async def write(self, work: Callable[[sa.Connection], T], serial: str = "") -> T:
        """Writes with the same `serial` happen one after the other, whatever their process."""
        guard = GUARD.get()

        def guarded(connection: sa.Connection) -> T:
            if guard:
                guard.hold(connection)
            return work(connection)

        return await asyncio.wrap_future(
            self._writers.submit(self._transaction, guarded, True, serial)
        )

    async def rows(self, query: sa.Executable, **bound: Any) -> list[Any]:
        """Building a query costs more than running it, so a frequent one takes `bound` values."""
        # Merely looking must not create a database.
        return await self.read(lambda c: list(c.execute(query, bound))) if self.exists else []

    async def change(self, statement: sa.Executable, **bound: Any) -> int:
        """Returns the number of rows."""
        return await self.write(lambda connection: connection.execute(statement, bound).rowcount)

    @asynccontextmanager
    async def locked(self, name: str, wait: float = 0) -> AsyncIterator[bool]:
        """Whether it was had within `wait` seconds. It holds across processes; a crash frees it."""
        deadline = time.monotonic() + wait
        while True:
            if name not in self._held:
                self._held.add(name)
                try:
                    if await asyncio.wrap_future(self._locker.submit(self._try_lock, name)):
                        yield True
                        return
                finally:
                    released = self._locker.submit(self._backend.unlock, name)
                    self._held.discard(name)
                    await asyncio.shield(asyncio.wrap_future(released))
            if time.monotonic() >= deadline:
                yield False
                return
            await asyncio.sleep(_RETRY_SECONDS)

    def create(self, fill: Callable[[sa.Connection], T]) -> T:
        """Makes the tables of an empty database and fills them, in one transaction. It blocks."""
        engine = self._backend.engine()
        try:
            with self._explained(), self._backend.alone(engine) as connection:
                if sa.inspect(connection).get_table_names():
                    raise RelayError(f"{self.name} is not empty; make a new one with `createdb`.")
                self._migrate(connection)
                return fill(connection)
        finally:
            engine.dispose()

    def separate_engine(self) -> sa.Engine:
        """For a library that runs transactions of its own on this database."""
        return self._backend.engine(plain=True)

    def unavailable(self, error: DBAPIError | OSError) -> UnavailableError:
        cause = getattr(error, "orig", None) or error
        reason = str(cause).partition("\n")[0].rstrip(".")
        # SQLite says no more than "disk I/O error" of a quota, or of a full disk under its index.
        if getattr(cause, "sqlite_errorname", "").startswith("SQLITE_IOERR"):
            reason += "; its disk may be full"
        return UnavailableError(f"The database {self.name} cannot be used: {reason}.")

    def close(self) -> None:
        self._locker.submit(self._backend.close).result()
        if self._engine:
            self._engine.dispose()

    def _try_lock(self, name: str) -> bool:
        with self._explained():
            return self._backend.try_lock(name, self._open())

    def _transaction(self, work: Callable[[sa.Connection], T], writes: bool, serial: str) -> T:
        with self._explained(), self._open().begin() as connection:
            self._backend.begin(connection, writes, serial)
            return work(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (DBAPIError, OSError) as error:
            raise self.unavailable(error) from None

    def _open(self) -> sa.Engine:
        with self._opening:
            if self._engine is None:
                engine = self._backend.engine()
                with self._backend.alone(engine) as connection:
                    self._migrate(connection)
                self._engine = engine
            return self._engine

    def _migrate(self, connection: sa.Connection) -> None:
        if sa.inspect(connection).has_table("alembic_version"):
            found = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
            if found == REVISION:
                return
            if found and found > REVISION:
                raise RelayError(f"{self.name} was written by a newer Relay; upgrade this one.")
        # Imported late: it is slow to load, and needed once for each upgrade.
        from alembic import command, config

        self._backend.begin(connection, True, "")
        settings = config.Config(attributes={"connection": connection, "home": self._home})
        settings.set_main_option("script_location", "relay.store.db:migrations")
        with _MIGRATING:
            command.upgrade(settings, "head")


# Alembic keeps its state in a module, so two databases of one process must take turns.
_MIGRATING = threading.Lock()


def _backend(location: str | Path) -> Sqlite | Postgres:
    if not re.match(r"\w[\w+]+:|.*://", str(location)):
        return Sqlite(Path(location))
    try:
        url = sa.make_url(str(location))
    except (ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        # The rest of the password would be taken for a name, and shown in errors.
        if "@" in f"{url.host}{url.database}":
            raise RelayError("Write an @ in the database's password as %40.")
        return Postgres(url)
    if url.drivername == "sqlite":
        return (
            Sqlite(Path(url.database))
            if url.database and url.database != ":memory:"
            else InMemory()
        )
    raise RelayError(
        "The database must be SQLite or PostgreSQL: sqlite:///PATH, or postgresql://USER@HOST/NAME."
    )
