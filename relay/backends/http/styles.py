"""How a value is written in a path, query, header or form: OpenAPI's `style` and `explode`."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from relay.manifest.model import Argument
from relay.text import value_text

Escape = Callable[[str], str]
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def escape(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, safe="")


def pairs(argument: Argument, value: Any, encode: Escape = escape) -> list[tuple[str, str]]:
    """Names and values for a query, cookie or form."""
    name, style = argument.wire_name, argument.style or "form"
    explode = style == "form" if argument.explode is None else argument.explode
    if value is None:
        return []
    if style == "form" and type(value) in (str, int):
        return [(encode(name), encode(str(value)))]
    if style == "deepObject":
        plain = list(_deep(name, value))
    elif isinstance(value, dict) and explode:
        plain = [(key, item) for key, items in value.items() for item in _items(items)]
    elif explode:
        plain = [(name, item) for item in _items(value)]
    else:
        # An escaped comma is part of an item; a plain one divides items.
        delimiter = encode(_DELIMITERS[style]) if style in _DELIMITERS else ","
        words = _words(value, encode, explode=False)
        return [(encode(name), delimiter.join(words))] if words else []
    return [(encode(key), encode(value_text(item))) for key, item in plain]


def segment(argument: Argument, value: Any) -> str:
    """What replaces a placeholder in the path."""
    explode = bool(argument.explode)
    words = _words(value, quote if argument.slashes else escape, explode=explode)
    if argument.style == "label":
        return "." + ("." if explode else ",").join(words)
    if argument.style != "matrix":
        return ",".join(words)
    name = "" if explode and isinstance(value, dict) else escape(argument.wire_name) + "="
    return "".join(f";{name}{word}" for word in (words if explode else [",".join(words)]))


def header(argument: Argument, value: Any) -> str:
    return ",".join(_words(value, str, explode=bool(argument.explode))).strip()


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _words(value: Any, encode: Escape, *, explode: bool) -> list[str]:
    if not isinstance(value, dict):
        return [encode(value_text(item)) for item in _items(value)]
    members = [(encode(key), encode(value_text(item))) for key, item in value.items()]
    return ["=".join(m) for m in members] if explode else [word for m in members for word in m]


def _deep(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    elif value is not None:
        yield name, value
