"""Arranges records as columns, so that what they repeat can be written once."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

Column = tuple[str, ...]
"""The keys that lead to a value. A key that ends in `[]` stands for each item of a list."""
Row = dict[Column, Any]
Cells = dict[Column, list[str]]

_MOST_INNER_ITEMS = 8
_LONGEST_INNER_TEXT = 120
_WORTH_MERGING = 40
_WORTH_A_SIDE_TABLE = 200


def name_of(column: Column) -> str:
    return ".".join(column)


def rows_of(records: list[dict[str, Any]], *, spreads: bool) -> list[Row]:
    """If it `spreads`, a short inner list of objects becomes a list for each of their fields."""
    return [dict(_fields(record, (), spreads)) for record in records]


def is_table(rows: list[Row]) -> bool:
    columns = columns_of(rows)
    # Rows with few columns in common would make a table of gaps, quadratic in size.
    is_sparse = len(columns) * len(rows) > 3 * sum(map(len, rows))
    is_clashing = len(set(map(name_of, columns))) < len(columns)
    return not is_sparse and not is_clashing


def columns_of(rows: list[Row]) -> list[Column]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _fields(record: dict[str, Any], parent: Column, spreads: bool) -> Iterator[tuple[Column, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, (*parent, key), spreads)
        elif spreads and f"{key}[]" not in record and (inner := _alike(value)):
            for column in inner[0]:
                yield (*parent, f"{key}[]", *column), [item[column] for item in inner]
        else:
            yield (*parent, key), value


def _alike(items: Any) -> list[Row]:
    """A few objects with the same fields. Beside long text, a reader would lose count of them."""
    is_short = isinstance(items, list) and len(items) <= _MOST_INNER_ITEMS
    if not is_short or not all(isinstance(one, dict) and one for one in items):
        return []
    rows = rows_of(items, spreads=True)
    values = (value for row in rows for value in row.values())
    if any(isinstance(value, str) and len(value) > _LONGEST_INNER_TEXT for value in values):
        return []
    return rows if all(row.keys() == rows[0].keys() for row in rows) else []


def constants(rows: list[Row]) -> Row:
    first, *rest = rows
    return {
        column: value
        for column, value in first.items()
        # Python takes 1, 1.0 and True for equal.
        if rest[0].get(column) == value
        and all(column in row and repr(row[column]) == repr(value) for row in rest)
    }


def nested(row: Row) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for (*parents, key), value in row.items():
        holder = record
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[key] = value
    return record


def equal_columns(cells: Cells) -> list[list[Column]]:
    groups: dict[tuple[str, ...] | str, list[Column]] = {}
    for column, texts in cells.items():
        is_long = sum(map(len, texts)) >= _WORTH_MERGING
        groups.setdefault(tuple(texts) if is_long else name_of(column), []).append(column)
    return list(groups.values())


def normalised(cells: Cells) -> tuple[Cells, dict[Column, Cells]]:
    """An inner object that recurs, such as an author, moves to a side table, by its key column."""
    main, sides = dict(cells), {}
    for parent in dict.fromkeys(c[:end] for c in cells for end in range(1, len(c))):
        own = [c for c in main if c[: len(parent)] == parent and len(c) > len(parent)]
        distinct = list(dict.fromkeys(zip(*(cells[column] for column in own), strict=True)))
        side = {column: [row[at] for row in distinct] for at, column in enumerate(own)}
        keys = [c for c, texts in side.items() if len({*texts}) == len(texts)]
        if not keys:
            continue
        key = min(keys, key=lambda column: _key_cost(side[column]))
        moved = [column for column in own if column != key]
        saved = sum(_size(cells[c]) - _size(side[c]) for c in moved) - _size(side[key])
        if saved >= _WORTH_A_SIDE_TABLE:
            sides[key] = {key: side[key], **side}
            main = {column: texts for column, texts in main.items() if column not in moved}
    return main, sides


def _key_cost(texts: list[str]) -> tuple[bool, int]:
    """Words tell a reader more than a number or a code does."""
    digits = sum(char.isdigit() for text in texts for char in text)
    is_wordy = digits * 4 < sum(map(len, texts)) and max(map(len, texts)) <= 60
    return not is_wordy, _size(texts)


def _size(texts: list[str]) -> int:
    return sum(map(len, texts)) + len(texts)
