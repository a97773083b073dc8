"""JSON as text that a model reads easily."""

from collections.abc import Iterator
from typing import Any

from relay.core.calls import compact_json


def render(value: Any) -> str:
    return "\n".join(_lines(value))


def _lines(value: Any) -> Iterator[str]:
    if not isinstance(value, dict | list) or not value:
        yield from value.split("\n") if isinstance(value, str) else [compact_json(value)]
        return
    labels = (f"{key}:" for key in value) if isinstance(value, dict) else "-" * len(value)
    for label, item in zip(
        labels, value.values() if isinstance(value, dict) else value, strict=True
    ):
        first, *rest = _lines(item)
        if isinstance(value, dict) and isinstance(item, dict | list) and item:
            first, rest = "", [first, *rest]
        yield f"{label} {first}".rstrip()
        yield from (f"  {line}" for line in rest)
