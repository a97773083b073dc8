"""PostgreSQL, with advisory locks."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from relay import extras

# With these the server frees the locks of a host that vanished in 25 s, and not in two hours.
_KEEPALIVE = {"tcp_keepalives_idle": 10, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 3}


class Postgres:
    readers, writers = 4, 4
    exists = True
    path = None

    def __init__(self, url: sa.URL) -> None:
        extras.require("server", "PostgreSQL", "psycopg")
        self._url = url.set(drivername="postgresql+psycopg")
        self.name = f"`{url.database or url.username or ''}` on PostgreSQL"
        # All of a process's locks are on one connection, so a running turn costs no other.
        self._holder: sa.Connection | None = None
        self._held: set[str] = set()

    def engine(self, *, plain: bool = False) -> sa.Engine:
        url = self._url.update_query_dict({"connect_timeout": "10", **self._url.query})
        return sa.create_engine(
            url, pool_size=self.readers + self.writers + 1, pool_pre_ping=True, hide_parameters=True
        )

    @contextmanager
    def alone(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.begin() as connection:
            self.begin(connection, True, "opening")
            yield connection

    def begin(self, connection: sa.Connection, writes: bool, serial: str) -> None:
        if serial:
            connection.execute(_call("pg_advisory_xact_lock", f"serial {serial}"))

    def try_lock(self, name: str, engine: sa.Engine) -> bool:
        query = _call("pg_try_advisory_lock", name)
        try:
            is_had = self._connection(engine).scalar(query)
        except DBAPIError:
            self.close()  # The server may have been restarted since the last lock.
            is_had = self._connection(engine).scalar(query)
        if is_had:
            self._held.add(name)
        return bool(is_had)

    def unlock(self, name: str) -> None:
        if name in self._held and self._holder:
            self._held.remove(name)
            try:
                self._holder.execute(_call("pg_advisory_unlock", name))
            except DBAPIError:
                self.close()

    def close(self) -> None:
        if self._holder:
            with suppress(DBAPIError):
                self._holder.invalidate()
                self._holder.close()
        self._holder = None
        self._held.clear()

    def _connection(self, engine: sa.Engine) -> sa.Connection:
        if self._holder is None:
            self._holder = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            for name, value in _KEEPALIVE.items():
                self._holder.exec_driver_sql(f"SET {name} = {value}")
        return self._holder


def _call(function: str, name: str) -> sa.Select[Any]:
    digest = hashlib.sha256(f"relay {name}".encode(errors="replace")).digest()
    key = sa.literal(int.from_bytes(digest[:8], signed=True), sa.BigInteger)
    return sa.select(getattr(sa.func, function)(key))
