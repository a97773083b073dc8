"""Inserts many rows at once, with as little as possible left to do while the writer is held."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa

from relay.store.db.tables import Text

_ROWS_IN_A_STATEMENT = 500


def bound(table: sa.Table, row: Mapping[str, Any]) -> list[Any]:
    """The row as the driver takes it, in the order of the table's columns."""
    return [_bound(column.type, row[column.name]) for column in table.columns]


def insert_bound(connection: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(table.columns))
    for at in range(0, len(rows), _ROWS_IN_A_STATEMENT):
        some = rows[at : at + _ROWS_IN_A_STATEMENT]
        values = ", ".join([f"({marks})"] * len(some))
        statement = f"INSERT INTO {table.name} ({names}) VALUES {values}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(some)))


def _bound(kind: object, value: Any) -> Any:
    if isinstance(kind, Text):
        return kind.process_bind_param(value, None)
    return json.dumps(value) if isinstance(kind, sa.JSON) else value
