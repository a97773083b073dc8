"""YAML read as the JSON that its author meant.

Built from the parser's events, because PyYAML's own loader makes `no` false and `2024-01-01` a
date, overflows the stack on deep nesting, and lets aliases expand without bound.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from relay.errors import Fault, ManifestError
from relay.limits import Limits, size_text
from relay.manifest.source import too_deep

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_LINE_BREAK = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_HINTS = (
    (r"[ -]*\t", "this line is indented with a tab; YAML allows no tabs there, so use spaces"),
    (r"```", "remove the Markdown fence around it"),
    (r"([ -]*|[^:]*:)\xa0", "this line has a no-break space; replace it with a plain space"),
)


class Decimal(float):
    """Remembers its spelling, since `1.10` may turn out to be a string."""

    text: str


@dataclass
class _Open:
    anchor: str | None
    mapping: bool
    items: list[Any] = field(default_factory=list)
    size: int = 1


def load_yaml(text: str, source: str, limits: Limits) -> Any:
    stack = [_Open(None, mapping=False)]
    anchors: dict[str | None, tuple[Any, int]] = {}
    value: Any
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(event.anchor, isinstance(event, yaml.MappingStartEvent)))
                if len(stack) > limits.depth + 1:
                    raise too_deep(source, limits.depth)
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                done = stack.pop()
                value = _mapping(done.items) if done.mapping else done.items
                anchors[done.anchor] = value, size = value, done.size
            elif isinstance(event, yaml.ScalarEvent):
                is_key = stack[-1].mapping and len(stack[-1].items) % 2 == 0
                value = event.value if is_key or not event.implicit[0] else _scalar(event.value)
                anchors[event.anchor] = value, size = value, len(event.value) + 1
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise _fault(
                        source, event.start_mark, f"`*{event.anchor}` is not defined above"
                    )
                value, size = anchors[event.anchor]
            else:
                continue
            stack[-1].items.append(value)
            stack[-1].size += size
            if stack[-1].size > limits.file_bytes:
                limit = f"{size_text(limits.file_bytes)} (limit `file_bytes`)"
                raise _fault(source, event.start_mark, f"its aliases expand beyond {limit}")
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(source, error, text) from None
    except yaml.YAMLError as error:
        raise _fault(source, None, " ".join(str(error).split())) from None
    return next(iter(stack[0].items), None)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not (match := _NUMBER.fullmatch(text)) or math.isinf(float(text)):
        return text
    if not any(match.groups()):
        return int(text)
    number = Decimal(text)
    number.text = text
    return number


def _mapping(items: list[Any]) -> dict[str, Any]:
    own = dict(zip(map(str, items[::2]), items[1::2], strict=True))
    merged = own.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if isinstance(other, dict):
            own = {**other, **own}
    return own


def _syntax_fault(source: str, error: yaml.MarkedYAMLError, text: str) -> ManifestError:
    """The parser's own words, unless its line or the one before shows a common slip."""
    at = error.problem_mark.line if error.problem_mark else 0
    lines = _LINE_BREAK.split(text)
    for index in (at, at - 1):
        for sign, hint in _HINTS if 0 <= index < len(lines) else ():
            if re.match(sign, lines[index]):
                return ManifestError([Fault(source, index + 1, f"Not usable as YAML: {hint}.")])
    return _fault(source, error.problem_mark, str(error.problem))


def _fault(source: str, mark: Any, problem: str) -> ManifestError:
    line = mark.line + 1 if mark else 1
    return ManifestError([Fault(source, line, f"Not usable as YAML: {problem}.")])
