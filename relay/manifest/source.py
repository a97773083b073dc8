"""JSON as people save it: its value, and the line on which each part of it stands."""

import json
import math
import re
from collections.abc import Collection, Iterator
from typing import Any

from relay.errors import Fault, ManifestError

Location = tuple[str | int, ...]
Finding = tuple[Location, str]

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],]|[^\s{}\[\],:"]++|\r\n?|\n')
_HINTS = (
    (r",\s*[}\]]|[}\]]", "remove the comma before the closing bracket, or add the missing value"),
    (r"//|/\*|#", "JSON has no comments; remove it, or use a field that begins with `x-`"),
    (r"['“”‘’]", 'use straight double quotes (")'),
    (r"```", "remove the Markdown fence around it"),
    (r"True|False|None", "write true, false and null in lower case"),
    (r"\\", "write a backslash as \\\\"),
    (r"[\t\r\n]", "close the quote, or write a line break as \\n and a tab as \\t"),
    (r"[\xa0\u2000-\u200f\u202f\ufeff]", "replace the invisible character here with a space"),
    (r"\Z", "the file ends too early"),
)


def decode(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = "This line is not UTF-8; save the file with the encoding UTF-8."
        raise ManifestError([Fault(source, line, message)]) from None


def load(text: str, source: str, depth: int) -> tuple[Any, list[Finding]]:
    """The value, and the keys that were written twice."""
    repeats: list[bool] = []

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        repeats.extend([True] * (len(pairs) - len(found)))
        return found

    try:
        value = json.loads(
            text, object_pairs_hook=members, parse_constant=_finite, parse_float=_finite
        )
    except json.JSONDecodeError as error:
        raise ManifestError([Fault(source, error.lineno, _syntax_message(error))]) from None
    except ValueError as error:
        fault = Fault(source, _line_of_bad_number(text), f"A number cannot be used: {error}.")
        raise ManifestError([fault]) from None
    except RecursionError:
        raise too_deep(source, depth) from None
    if deeper_than(value, depth):
        raise too_deep(source, depth)
    return value, list(_repeated_keys(text)) if repeats else []


def deeper_than(value: Any, depth: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(depth):
        if not level:
            break
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for some in children for child in some if isinstance(child, dict | list)]
    return bool(level)


def too_deep(source: str, depth: int) -> ManifestError:
    message = f"The file is nested more than {depth} deep (limit `depth`)."
    return ManifestError([Fault(source, 1, message)])


def lines_of(text: str, locations: Collection[Location]) -> dict[Location, int]:
    """A part that is missing gets the line of what should hold it."""
    wanted = {location[:size] for location in locations for size in range(len(location) + 1)}
    lines = {location: line for location, line in _walk(text) if location in wanted}
    return {
        location: next(
            lines[location[:size]]
            for size in range(len(location), -1, -1)
            if location[:size] in lines
        )
        for location in locations
    }


def _walk(text: str) -> Iterator[tuple[Location, int]]:
    """Each key and array item of valid JSON, with its line."""
    path: list[str | int] = []
    line, expecting = 1, True
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] in "\r\n":
            line += 1
            continue
        if token in ("}", "]"):
            path.pop()
        elif token == "," and isinstance(path[-1], int):
            path[-1] += 1
        elif expecting:
            if path and isinstance(path[-1], str):
                path[-1] = json.loads(token)
            yield tuple(path), line
        if token in ("{", "["):
            path.append("" if token == "{" else 0)
        expecting = token in ("{", "[", ",")


def _repeated_keys(text: str) -> Iterator[Finding]:
    seen = set()
    for location, _ in _walk(text):
        if location in seen and isinstance(location[-1], str):
            yield location, f"`{location[-1]}` is written twice; keep one."
        seen.add(location)


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(f"{word[:40]} is not finite")
    return number


def _line_of_bad_number(text: str) -> int:
    for match in _TOKEN.finditer(text):
        if match[0][0] in "-0123456789NI":
            try:
                json.loads(match[0], parse_constant=_finite, parse_float=_finite)
            except ValueError:
                return text.count("\n", 0, match.start()) + 1
    return 1


def _syntax_message(error: json.JSONDecodeError) -> str:
    hints = (hint for sign, hint in _HINTS if re.compile(sign).match(error.doc, error.pos))
    hint = next(hints, error.msg[0].lower() + error.msg[1:])
    return f"Not valid JSON at column {error.colno}: {hint}."
