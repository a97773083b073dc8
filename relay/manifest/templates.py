"""A text body's template, as literal text and the slots that arguments fill."""

import re
from dataclasses import dataclass
from typing import Literal

Syntax = Literal["xml", "icalendar", "text"]

_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\})")
_SYNTAXES: dict[str, Syntax] = {
    "application/xml": "xml",
    "text/xml": "xml",
    "text/calendar": "icalendar",
    "text/plain": "text",
}


@dataclass(frozen=True)
class Slot:
    """`{name}`, or `{name:form}`."""

    name: str
    form: str = ""


def syntax_of(body: str | None) -> Syntax | None:
    """None if the relay does not know how to escape a value for this media type."""
    media_type = (body or "").partition(";")[0].strip().lower()
    return "xml" if media_type.endswith("+xml") else _SYNTAXES.get(media_type)


def parts_of(template: str) -> list[str | Slot]:
    parts: list[str | Slot] = []
    for index, part in enumerate(_BRACES.split(template)):
        if index % 2 == 0:
            parts.append(part)
        elif part in ("{{", "}}"):
            parts.append(part[0])
        else:
            name, _, form = part[1:-1].partition(":")
            parts.append(Slot(name, form))
    return parts


def has_lone_brace(template: str) -> bool:
    return bool(re.search("[{}]", _BRACES.sub("", template)))
