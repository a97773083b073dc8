"""Lays a value out as `key: value` lines, with a table for each list of objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from relay.replies.compact import tables
from relay.replies.compact.literals import (
    IN_CELL,
    IN_KEY,
    IN_LINE,
    MEMBER_NAME,
    flat,
    heading,
    is_block,
    label,
)
from relay.replies.compact.tables import Cells, Row, name_of

_KEY = "@key"
_PART_VALUES = 10_000
_WORTH_SHARING = 20
_WORTH_A_REFERENCE = 120
_LONGEST_CELL = 600


def render(value: Any, enough: int | None = None) -> str:
    """With `enough`, it stops after the line that takes it past so many characters."""
    if isinstance(value, str) and value:
        return value
    lines, length = [], -1
    for line in _Writer().lines(value):
        lines.append(line)
        length += len(line) + 1
        if enough is not None and length > enough:
            break
    return "\n".join(lines)


class _Writer:
    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, str], str] = {}

    def lines(self, value: Any, path: str = "") -> Iterator[str]:
        if isinstance(value, dict) and value:
            yield from self._members(value, path)
        elif isinstance(value, list) and _is_large(value):
            yield from self._parts(value, path)
        else:
            yield from self._part(value, path, 0)

    def _parts(self, items: list[Any], path: str) -> Iterator[str]:
        """Each part is laid out by itself, so the start of the text needs only the first."""
        start = 0
        while start < len(items):
            end, room = start + 1, _PART_VALUES - _count(items[start])
            while end < len(items) and (room := room - _count(items[end])) >= 0:
                end += 1
            yield f"items {start + 1} to {end} of {len(items)}:"
            yield from _indented(self._part(items[start:end], path, start))
            start = end

    def _part(self, value: Any, path: str, start: int) -> Iterator[str]:
        if _is_records(value):
            yield from self._records(value, path, start)
        elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            yield from self._items(value, path, start)
        else:
            yield flat(value, IN_KEY)

    def _members(self, members: dict[str, Any], path: str) -> Iterator[str]:
        if len(members) > _PART_VALUES:
            named: Iterable[tuple[str, Any]] = ((label(k), v) for k, v in members.items())
        elif records := _keyed_records(members):
            yield from self._records(records, path, 0)
            return
        else:
            named = _with_shared_lines(members)
        for key, member in named:
            yield from self._member(key, member, path)

    def _member(self, key: str, value: Any, path: str) -> Iterator[str]:
        while isinstance(value, dict) and len(value) == 1:
            [(inner, value)] = value.items()
            key = f"{key}.{label(inner)}"
        name = key.partition(", ")[0]
        path = f"{path}.{name}" if path else name
        is_large = isinstance(value, dict | list) and _is_large(value)
        if is_block(value):
            # As in a call, and without indentation, so that a model can copy it exactly.
            yield f'{key}: """{value}"""'
        elif not is_large and _is_flat(value):
            text = flat(value, IN_LINE)
            yield f"{key}: {self._reference(text, name, path) or text}"
        elif not is_large and (reference := self._reference(repr(value), "", path)):
            yield f"{key}: {reference}"
        else:
            yield f"{key}:"
            yield from _indented(self.lines(value, path))

    def _items(self, items: list[Any], path: str, start: int) -> Iterator[str]:
        for index, item in enumerate(items, start):
            lines = self.lines(item, f"{path}[{index}]")
            yield f"- {next(lines)}"
            yield from (f"  {line}" for line in lines)

    def _records(self, records: list[dict[str, Any]], path: str, start: int) -> Iterator[str]:
        rows = tables.rows_of(records, spreads=True)
        if not tables.is_table(rows):
            yield from self._items(records, path, start)
            return
        constant = tables.constants(rows)
        cells = {
            column: [flat(row[column], IN_CELL) if column in row else "" for row in rows]
            for column in tables.columns_of(rows)
            if column not in constant
        }
        if any(
            len(text) > _LONGEST_CELL and not _is_flat(row[column])
            for column, texts in cells.items()
            for row, text in zip(rows, texts, strict=True)
        ):
            yield from self._large_records(records, path, start)
            return
        yield from self._constants(constant, len(rows), path)
        if cells:
            main, sides = tables.normalised(cells)
            yield from self._grid(main, path, start)
            for key, side in sides.items():
                yield f"by {heading(name_of(key))}:"
                yield from _indented(self._grid(side, None, 0))

    def _large_records(self, records: list[dict[str, Any]], path: str, start: int) -> Iterator[str]:
        """One after another, as each holds a table of its own."""
        rows = tables.rows_of(records, spreads=False)
        constant = tables.constants(rows)
        yield from self._constants(constant, len(rows), path)
        own = [tables.nested({c: v for c, v in row.items() if c not in constant}) for row in rows]
        yield from self._items(own, path, start)

    def _constants(self, constant: Row, count: int, path: str) -> Iterator[str]:
        if constant:
            yield f"all {count} have:"
            yield from _indented(self.lines(tables.nested(constant), f"{path}[]"))

    def _grid(self, cells: Cells, path: str | None, start: int) -> Iterator[str]:
        """Rows with no `path` are not the list's own, so nothing can refer to them."""
        groups = tables.equal_columns(cells)
        yield "|".join("=".join(heading(name_of(c)) for c in group) for group in groups)
        names = [name_of(group[0]) for group in groups]
        for index, texts in enumerate(zip(*(cells[g[0]] for g in groups), strict=True), start):
            line = "|".join(texts)
            if path is not None and len(line) >= _WORTH_A_REFERENCE:
                named = zip(names, texts, strict=True)
                line = "|".join(
                    self._reference(t, n, f"{path}[{index}].{n}") or t for n, t in named
                )
            yield line

    def _reference(self, text: str, key: str, path: str) -> str | None:
        if len(text) < _WORTH_A_REFERENCE + len(path):
            return None
        first = self._first_seen.setdefault((key.rpartition(".")[2], text), path)
        return None if first == path else f"(same as {first})"


def _with_shared_lines(members: dict[str, Any]) -> list[tuple[str, Any]]:
    """Fields that say nothing, or the same long text, are named together: `a, b, c: null`."""
    alike: dict[str, list[str]] = {}
    for key, value in members.items():
        is_long = isinstance(value, str) and len(value) >= _WORTH_SHARING
        if (is_long or not value or value is True) and MEMBER_NAME.fullmatch(key):
            alike.setdefault(value if is_long else repr(value), []).append(key)
    labels = {key: label(key) for key in members}
    for text, (first, *others) in alike.items():
        if len(others) >= (1 if len(text) >= _WORTH_SHARING else 2):
            labels[first] = ", ".join([first, *map(labels.pop, others)])
    return [(text, members[key]) for key, text in labels.items()]


def _keyed_records(members: dict[str, Any]) -> list[dict[str, Any]] | None:
    """An object of objects with the same fields is a list of records, each under its key."""
    records = list(members.values())
    if len(records) < 3 or not _is_records(records) or len(records[0]) < 2:
        return None
    fields = records[0].keys()
    if _KEY in fields or any(one.keys() != fields for one in records) or _is_large(records):
        return None
    return [{_KEY: key, **record} for key, record in members.items()]


def _count(value: Any) -> int:
    """The values in it, counted only as far as a part's size. Long text counts as several."""
    count = 0
    pending: list[Iterable[Any]] = [[value]]
    while pending:
        for item in pending.pop():
            count += 1
            if isinstance(item, str):
                count += len(item) // 64
            elif isinstance(item, dict | list):
                pending.append(item.values() if isinstance(item, dict) else item)
            if count > _PART_VALUES:
                return count
    return count


def _is_large(value: Any) -> bool:
    return _count(value) > _PART_VALUES


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f" {line}" for line in lines)


def _is_records(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) and v for v in value)
    )


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_flat(item) for item in value)
    return not isinstance(value, dict) or not value
