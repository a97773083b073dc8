"""Small operations on text: shortening, quoting, and making outside text harmless."""

import json
import re
from collections.abc import Sequence
from typing import Any

CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing after it could encode."""
    return text.encode(errors="replace").decode()


compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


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
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?think>|(?:start|end)_of_turn>)")


def inert(text: str) -> str:
    return _CONTROL_TOKEN.sub("&lt;", text)
