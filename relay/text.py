"""Small operations on text: shortening, quoting, and making outside text harmless."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from relay.numbers import Number, number_text, read_number

CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ITEMS_AT_ONCE = 500


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing after it could encode."""
    return text.encode(errors="replace").decode()


read_json = json.JSONDecoder(parse_float=read_number).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def compact_json(value: Any) -> str:
    if type(value) is int:
        return repr(value)
    return _encode(value) if _suits_encoder(value) else _with_digits(value)


def _suits_encoder(value: Any) -> bool:
    """The standard one is faster, but has its own way with exponents, and stops other threads."""
    pending: list[Iterable[Any]] = [[value]]
    while pending:
        for item in pending.pop():
            if (kind := type(item)) is str or kind is int:
                continue
            if isinstance(item, dict):
                pending.append(item.values())
            elif isinstance(item, list):
                if len(item) > _ITEMS_AT_ONCE:
                    return False
                pending.append(item)
            elif isinstance(item, float) and (kind is Number or "e" in repr(item)):
                return False
    return True


def _with_digits(value: Any) -> str:
    if isinstance(value, list) and len(value) > _ITEMS_AT_ONCE:
        parts = (value[at : at + _ITEMS_AT_ONCE] for at in range(0, len(value), _ITEMS_AT_ONCE))
        return "[" + ",".join(compact_json(part)[1:-1] for part in parts) + "]"
    if isinstance(value, dict):
        members = (f"{_encode(str(key))}:{_with_digits(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_with_digits, value)) + "]"
    if isinstance(value, Number) or (isinstance(value, float) and math.isfinite(value)):
        return number_text(value)
    return _encode(value)


def value_text(value: Any) -> str:
    return str(value) if type(value) is int or isinstance(value, str) else compact_json(value)


def fence_for(text: str) -> str:
    """Longer than any run of backticks inside, so that the text cannot close it."""
    return "`" + max(["``", *re.findall("`+", text)], key=len)


def one_line(text: str) -> str:
    return " ".join(text.split())


def listed(items: Sequence[object], most: int = 30) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


# A model's server would read these as the end of a message and the start of another.
CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?think>|(?:start|end)_of_turn>)")


def inert(text: str) -> str:
    return CONTROL_TOKEN.sub("&lt;", text)
