"""JSON in fewer tokens, with every value kept.

An object is `key: value` lines. A list of objects is a table, with dotted columns for nested
fields and the constant ones stated once. A long value that comes again is written as a reference.
Text goes without quotes only if a call would read it back as that same text.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from relay.numbers import JSON_NUMBER
from relay.text import CONTROL_TOKEN, compact_json

Row = dict[str, Any]
_WORTH_A_REFERENCE = 120
_LONGEST_CELL = 600
_WORDS = {None: "null", True: "true", False: "false"}
_MISREAD = re.compile(
    rf"""[\s"'“”‘\[{{(<`,;]|(?:(?i:true|false)|null|None|{JSON_NUMBER.pattern})$""", re.DOTALL
)
_UNSAFE = "|".join(
    [
        r"""\\(?:[nrtbfu/\\"'“”‘’]|$)""",  # An escape.
        r",$",  # It would be read as the comma between two arguments.
        CONTROL_TOKEN.pattern,
        r"[\x00-\x1f\x7f\x85\u2028\u2029]",
        r"[\s,][^\s,=]{1,130}+ *+=",  # The start of another argument.
        # A bracket or quote that stays open would take in the next argument.
        *(rf"""\{a}(?![^(\[{{"'“‘\{b}]*+\{b})""" for a, b in ("()", "[]", "{}")),
        *(rf"{a}(?<!\w{a})(?![^{a}{b}\\]*+{b}(?!\w))" for a, b in ('""', "''", "“”", "‘’")),
    ]
)
_IN_LINE, _IN_CELL, _IN_LIST, _IN_KEY = (
    re.compile(_UNSAFE + marks) for marks in ("", r"|\|", r'|[,|\[\]{}"]', r"|\||: ")
)
_MEMBER_NAME = re.compile(r"[\w.$@-]+")


def render(value: Any) -> str:
    return value if isinstance(value, str) and value else "\n".join(_Writer().lines(value))


class _Writer:
    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, str], str] = {}

    def lines(self, value: Any, path: str = "") -> Iterator[str]:
        if isinstance(value, dict) and value:
            for key, member in value.items():
                yield from self._member(_label(key, _IN_KEY), member, path)
        elif _is_records(value):
            yield from self._records(value, path)
        elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            yield from self._items(value, path)
        else:
            yield _flat(value, _IN_KEY)

    def _member(self, key: str, value: Any, path: str) -> Iterator[str]:
        while isinstance(value, dict) and len(value) == 1:
            [(inner, value)] = value.items()
            key = f"{key}.{_label(inner, _IN_KEY)}"
        path = f"{path}.{key}" if path else key
        if _is_block(value):
            # As in a call, and without indentation, so that a model can copy it exactly.
            yield f'{key}: """{value}"""'
        elif _is_flat(value):
            yield f"{key}: {self._once(_flat(value, _IN_LINE), key, path)}"
        else:
            yield f"{key}:"
            yield from (f" {line}" for line in self.lines(value, path))

    def _items(self, items: list[Any], path: str) -> Iterator[str]:
        for index, item in enumerate(items):
            first, *rest = self.lines(item, f"{path}[{index}]")
            yield f"- {first}"
            yield from (f"  {line}" for line in rest)

    def _records(self, records: list[Row], path: str) -> Iterator[str]:
        rows, clashing = records, False
        if any(dict in map(type, record.values()) for record in records):
            pairs = [list(_dotted(record)) for record in records]
            rows = [dict(own) for own in pairs]
            clashing = sum(map(len, rows)) < sum(map(len, pairs))
        columns = list(dict.fromkeys(chain.from_iterable(rows)))
        # Rows with few columns in common would make a table of gaps, quadratic in size.
        if clashing or len(columns) * len(rows) > 3 * sum(map(len, rows)):
            yield from self._items(records, path)
            return
        first = rows[0]
        constant = {
            column: value
            for column, value in first.items()
            if rows[1].get(column) == value
            and all(column in row and repr(row[column]) == repr(value) for row in rows[1:])
        }
        varying = [column for column in columns if column not in constant]
        cells = [[_flat(row[c], _IN_CELL) if c in row else "" for c in varying] for row in rows]
        lines = list(map("|".join, cells))
        if constant:
            yield f"all {len(rows)} have:"
            yield from (f" {line}" for line in self.lines(constant, f"{path}[]"))
        longest = max(map(len, lines))
        if longest > _LONGEST_CELL and any(
            len(text) > _LONGEST_CELL and not _is_flat(row[c])
            for row, own in zip(rows, cells, strict=True)
            for c, text in zip(varying, own, strict=True)
        ):
            yield from self._items([{c: row[c] for c in varying if c in row} for row in rows], path)
        elif varying:
            yield "|".join([_label(column, _IN_CELL) for column in varying])
            for index, own in enumerate(cells if longest >= _WORTH_A_REFERENCE else ()):
                named = zip(varying, own, strict=True)
                lines[index] = "|".join(self._once(t, c, f"{path}[{index}].{c}") for c, t in named)
            yield from lines

    def _once(self, text: str, key: str, path: str) -> str:
        if len(text) < _WORTH_A_REFERENCE + len(path):
            return text
        first = self._first_seen.setdefault((key.rpartition(".")[2], text), path)
        return text if first == path else f"(same as {first})"


def _is_block(value: Any) -> bool:
    has_lines = isinstance(value, str) and "\n" in value
    return has_lines and '"""' not in value and not CONTROL_TOKEN.search(value)


def _is_records(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) and v for v in value)
    )


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_flat(item) for item in value)
    return not isinstance(value, dict) or not value


def _dotted(record: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _flat(value: Any, marks: re.Pattern[str]) -> str:
    if type(value) is int:
        return repr(value)
    if isinstance(value, list):
        items = [_flat(item, _IN_LIST) for item in value]
        if len(value) == 1 and isinstance(value[0], str) and len(value[0].split()) > 1:
            return f"[{_quoted(value[0])}]"
        return "[" + ",".join(items) + "]"
    if isinstance(value, dict):
        members = (f"{_member_name(key)}: {_flat(v, _IN_LIST)}" for key, v in value.items())
        return "{" + ", ".join(members) + "}"
    return _scalar(value, marks)


def _member_name(key: str) -> str:
    return key if _MEMBER_NAME.fullmatch(key) else _quoted(key)


def _label(key: str, marks: re.Pattern[str]) -> str:
    """A key is never a number, so `2024` needs no quotes."""
    return key if _MEMBER_NAME.fullmatch(key) else _scalar(key, marks)


def _scalar(value: Any, marks: re.Pattern[str]) -> str:
    if not isinstance(value, str):
        return _WORDS[value] if value is None or type(value) is bool else compact_json(value)
    unclear = not value or _MISREAD.match(value) or value[-1].isspace()
    return _quoted(value) if unclear or marks.search(value) else value


def _quoted(text: str) -> str:
    """A control token would reach the model as `&lt;`, which does not read back. An escape does."""
    return CONTROL_TOKEN.sub(r"\\u003c", compact_json(text))
