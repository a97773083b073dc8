"""An entry, and its content as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from relay.errors import RelayError
from relay.store.search.excerpts import Span
from relay.text import clipped

Source = Literal["user", "assistant", "agent"]
PREFIX = "urn:relay:memory:"
TO_DO, WEB_LINK, SUMMARY, TOPICS = (PREFIX + n for n in ("to-do", "web-link", "summary", "topics"))
MOST_CHARS = 1_000_000
MOST_DEPTH = 10
MOST_PARENTS = 100

# From 300 to 500 characters, ending with a line, a sentence or a word if one is to be had.
_PASSAGE = re.compile(
    r"(?s).{1,500}\Z|.{300,499}\n|.{300,498}[.!?]\s|.{300,499}[。！？]|.{300,499}[\s、，]|.{500}"
)


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: int
    owner: str
    type: str
    time: datetime
    source: Source
    agent: str | None
    inferred_from: tuple[int, ...]
    line: str
    """The start of its content, on one line."""
    content: dict[str, Any] | None
    """None in a listing, where only `line` is read."""
    done: bool | None = None
    """For a to-do."""


@dataclass(frozen=True)
class Hit:
    entry: Entry
    passages: list[str]
    excerpt: list[Span] = field(default_factory=list)
    """Where the words are, for a person to read."""
    link: str | None = None
    """The address of the saved link that the entry is, or was inferred from."""


@dataclass(frozen=True, kw_only=True)
class EntryDraft:
    type: str
    content: dict[str, Any]
    source: Source
    agent: str | None = None
    inferred_from: tuple[int, ...] = ()
    time: float | None = None
    done: bool = False


def source_for(source: Source | None, agent: str | None) -> Source:
    source = source or ("agent" if agent else "user")
    if (source == "agent") != bool(agent):
        raise RelayError("An entry names its `agent` if, and only if, its source is an agent.")
    return source


def short(type: str) -> str:
    """What a type is called where its URI would be too long."""
    return re.split(r"[/:#]", type.rstrip("/#"))[-1].removesuffix(".json").removesuffix(".schema")


def text_of(content: Any) -> str:
    return "\n".join(_texts(content))


def line_of(content: Any) -> str:
    return clipped(" · ".join(" ".join(text[:400].split()) for text in _texts(content)), 200)


def passages_of(text: str) -> list[str]:
    return _PASSAGE.findall(text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield ", ".join(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value not in (None, ""):
        yield str(value)
