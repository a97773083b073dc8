"""A list of objects as a table for people."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from relay.text import encodable, value_text

_MOST_COLUMNS = 200
_Column = tuple[str, ...]


@dataclass(frozen=True)
class ResultTable:
    """Cells are text, so that a number keeps its digits in a database and in a browser."""

    name: str
    """The field that holds the list. Empty if the list is the whole result."""
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    total: int
    """How many rows there are. `rows` may have only the first."""
    asset: str = ""
    note: str = ""


def table_of(value: Any) -> ResultTable | None:
    """Of a list of objects, or of the longest such list in an object."""
    if isinstance(value, dict):
        lists = [(name, one) for name, one in value.items() if _is_records(one) and len(one) > 1]
    else:
        lists = [("", value)] if _is_records(value) else []
    if not lists:
        return None
    name, records = max(lists, key=lambda pair: len(pair[1]))
    cells = [dict(_cells(record)) for record in records]
    columns = dict.fromkeys(column for row in cells for column in row)
    if not 0 < len(columns) <= _MOST_COLUMNS:
        return None
    rows = tuple(tuple(row.get(column, "") for column in columns) for row in cells)
    titles = tuple(encodable(".".join(column)) for column in columns)
    return ResultTable(encodable(name), titles, rows, len(rows))


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(one, dict) for one in value)


def _cells(record: dict[str, Any], path: _Column = ()) -> Iterator[tuple[_Column, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _cells(value, (*path, key))
        else:
            yield (*path, key), "" if value is None else encodable(value_text(value))
