"""SQLite: one file with file locks beside it, or none at all."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock, Timeout


class Sqlite:
    # It has one write lock, for which threads would wait by sleeping.
    readers, writers = 4, 1

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        self.name = str(self._path)
        self.path: Path | None = self._path
        self._locks: dict[str, BaseFileLock] = {}

    @property
    def exists(self) -> bool:
        return self._path.exists()

    def engine(self, *, plain: bool = False) -> sa.Engine:
        # Unless it is `plain`, `begin` opens transactions: the driver's leave out reads and DDL.
        options = {"timeout": 30, "isolation_level": "IMMEDIATE" if plain else None}
        engine = sa.create_engine(
            self._url(), connect_args=options, hide_parameters=True, poolclass=sa.QueuePool
        )
        sa.event.listen(engine, "connect", _configure)
        return engine

    @contextmanager
    def alone(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        # Locked before connecting: SQLite does not wait its turn to change the journal mode.
        with self._lock("opening"), engine.begin() as connection:
            yield connection

    def begin(self, connection: sa.Connection, writes: bool, serial: str) -> None:
        # A transaction that reads first cannot wait for the write lock later; it would fail.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    def try_lock(self, name: str, engine: sa.Engine) -> bool:
        try:
            self._locks[name] = self._lock(name).acquire(blocking=False).lock
        except Timeout:
            return False
        return True

    def unlock(self, name: str) -> None:
        if lock := self._locks.pop(name, None):
            lock.release()

    def close(self) -> None:
        pass

    def _url(self) -> sa.URL:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        return sa.URL.create("sqlite", database=self.name)

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(Path(f"{self._path}-locks") / quote(name, safe="")[:200])


class InMemory(Sqlite):
    """Only this process has it, so it needs no locks beyond those within the process."""

    exists = True

    def __init__(self) -> None:
        super().__init__(Path("in memory"))
        self.path = None
        self._file = f"file:/{uuid.uuid4().hex}"
        # It lasts as long as any connection to it.
        self._keeper = sqlite3.connect(f"{self._file}?vfs=memdb", uri=True, check_same_thread=False)

    def alone(self, engine: sa.Engine) -> Any:
        return engine.begin()

    def try_lock(self, name: str, engine: sa.Engine) -> bool:
        return True

    def close(self) -> None:
        self._keeper.close()

    def _url(self) -> sa.URL:
        return sa.URL.create("sqlite", database=self._file, query={"vfs": "memdb", "uri": "true"})


def _configure(connection: Any, _: object) -> None:
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
