"""Gives written values the manifest's types. What does not fit is left for validation to name."""

import math
import re
from decimal import Decimal
from typing import Any

from relay.calls.parser.cursor import Cursor, MalformedError
from relay.calls.parser.literals import NULLS, Bare, container
from relay.manifest.catalog import Parameter
from relay.manifest.schemas import Shape
from relay.numbers import JSON_NUMBER
from relay.text import read_json, value_text

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,300}\.?[0-9]{0,300}|\.[0-9]{1,300})(?:[eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}
_ANSWERS = _BOOLEANS | {"yes": True, "no": False, "on": True, "off": False, "1": True, "0": False}
_DEEPEST_QUOTED = 20
_NUMBERS = frozenset({"number", "integer"})
_SETTLED = frozenset({str, int, float, bool})


def coerce(value: Any, shape: Shape) -> Any:
    if not shape.schema and type(value) in _SETTLED:
        return value
    if isinstance(value, list):
        return [coerce(item, shape.item) for item in value]
    if isinstance(value, Bare) and value in NULLS and shape.admits_null:
        return None
    if isinstance(value, str) and (structure := _quoted_structure(value, shape)) is not None:
        return structure
    if value is not None and shape.is_list:
        if isinstance(value, str) and (several := _several_choices(value, shape.item.choices)):
            return several
        if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
            return str(value)  # Meant as a list, but unreadable. It must not become one item.
        # The item is not wrapped again: a schema may be a list of itself.
        return [_single(value, shape.item)]
    return _single(value, shape)


def coerce_json(value: Any, shape: Shape) -> Any:
    """The same for a value that was read as JSON. Only what the shape describes can change."""
    if not shape.schema:
        return value
    if isinstance(value, list):
        return [coerce_json(item, shape.item) for item in value]
    if not isinstance(value, dict) or shape.is_list:
        return coerce(value, shape)
    if not (members := shape.members):
        return value
    return {k: coerce_json(v, members[k]) if k in members else v for k, v in value.items()}


def _single(value: Any, shape: Shape) -> Any:
    if isinstance(value, dict):
        return {key: coerce(item, shape.member(key)) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    types = shape.types
    if types and "string" not in types:
        return _as_other_type(value, types)
    # Text is allowed too, so only an unmistakable spelling is something else.
    if isinstance(value, Bare):
        if (not types or types & _NUMBERS) and JSON_NUMBER.fullmatch(value):
            number = _number(value, types)
            if isinstance(number, int) or not types or "number" in types:
                return number
        if (not types or "boolean" in types) and value.lower() in _BOOLEANS:
            return _BOOLEANS[value.lower()]
    return _choice(str(value), shape.choices)


def _as_other_type(value: str, types: frozenset[str]) -> Any:
    word = value.strip().rstrip(".,;")
    if types & _NUMBERS and _NUMBER.fullmatch(word):
        return _number(word, types)
    if "boolean" in types and word.lower() in _ANSWERS:
        return _ANSWERS[word.lower()]
    return None if isinstance(value, Bare) and word in NULLS else str(value)


def _number(word: str, types: frozenset[str]) -> int | float | str:
    if len(word) < 20 and word.isascii() and word.isdigit():
        return int(word)
    if not _NUMBER.fullmatch(word) or math.isinf(float(word)):
        return str(word)
    exact = Decimal(word)
    is_whole = exact == exact.to_integral_value()
    if word.lstrip("+-").isdigit() or (is_whole and types & _NUMBERS == {"integer"}):
        return int(exact)
    # JSON has no `+1.5`, `.5` or `5.`.
    number: float = read_json(str(word) if JSON_NUMBER.fullmatch(word) else format(exact, "f"))
    return number


def _choice(text: str, choices: list[Any]) -> str:
    if text in choices:
        return text
    return next((c for c in choices if isinstance(c, str) and c.lower() == text.lower()), text)


def _several_choices(text: str, choices: list[Any]) -> list[str]:
    """The list in `sides="front,back"`, if the pieces are choices and the whole is not."""
    pieces = [_choice(piece.strip(), choices) for piece in text.split(",")] if choices else []
    is_list = _choice(text, choices) not in choices and all(one in choices for one in pieces)
    return pieces if is_list else []


def _quoted_structure(text: str, shape: Shape) -> Any:
    """The list or object in `tags="[1, 2]"`, where text is not what the manifest wants."""
    kind = {"[": "array", "{": "object"}.get(text[:1])
    if kind not in shape.types or "string" in shape.types:
        return None
    cursor = Cursor(text)
    try:
        next(container(cursor, _DEEPEST_QUOTED))
    except StopIteration as done:
        return None if text[cursor.at :].strip() else coerce(done.value, shape)
    except MalformedError:
        pass
    return None


def is_given(value: Any, parameter: Parameter | None) -> bool:
    """Models write null for "not given". Where null means something, it is a value."""
    return value is not None or parameter is None or parameter.keeps_null


def from_data(value: Any, shape: Shape) -> Any:
    """For a value out of a reply, in which an id that is wanted as text is often a number."""
    if isinstance(value, list):
        return [from_data(item, shape.item) for item in value]
    wanted = shape.item if shape.is_list else shape
    if isinstance(value, int | float) and wanted.types - {"null"} == {"string"}:
        value = value_text(value)
    return coerce(value, shape)
