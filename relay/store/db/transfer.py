"""Copies a SQLite database into an empty one on PostgreSQL."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from relay.errors import RelayError
from relay.store.db.memory_tables import passages
from relay.store.search.passages import add_passages


@contextmanager
def snapshot(path: Path) -> Iterator[Path]:
    """A copy of the file to work on. No other process can open the file meanwhile."""
    try:
        with (
            closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as original,
            tempfile.TemporaryDirectory(prefix="moving-", dir=path.parent) as folder,
        ):
            # In this mode the lock is refused while any other connection is open, even an idle one.
            original.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
            with closing(sqlite3.connect(Path(folder, path.name))) as copy:
                original.backup(copy)
            yield Path(folder, path.name)
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise RelayError(
                f"{path} is in use; stop `relay serve` and every other relay command first."
            ) from None
        raise RelayError(f"{path} cannot be copied: {error}.") from None


def copy_tables(source: sa.Connection, target: sa.Connection) -> int:
    """Both are in the same format. Returns the number of rows."""
    # Read from the database, so that no table depends on which modules were imported.
    metadata = sa.MetaData()
    metadata.reflect(target, only=lambda name, _: name not in ("alembic_version", passages.name))
    count = sum(_copy(table, source, target) for table in metadata.sorted_tables)
    # Each database has its own form of the full-text index.
    for some in source.execute(sa.select(passages.c.rowid, passages.c.text)).partitions(2000):
        add_passages(target, {row.rowid: row.text for row in some})
    target.exec_driver_sql("ANALYZE")
    return count


def _copy(table: sa.Table, source: sa.Connection, target: sa.Connection) -> int:
    """Values go as they are stored. Decoding JSON would confuse its null with SQL's."""
    import psycopg

    quote = target.dialect.identifier_preparer.quote_identifier
    name, columns = quote(table.name), ", ".join(quote(column.name) for column in table.c)
    driver: Any = target.connection.driver_connection
    try:
        with driver.cursor() as cursor:
            with cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
                for row in source.exec_driver_sql(f"SELECT {columns} FROM {name}"):
                    copy.write_row(row)
            count: int = cursor.rowcount
    except psycopg.Error as error:
        # The later lines quote the row.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise RelayError(f"PostgreSQL refused the table {name}: {reason}.") from None
    if (counter := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(name, counter.name)
        target.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))
    return count
