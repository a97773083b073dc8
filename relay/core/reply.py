"""An API's reply as text for a model."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import responses
from typing import Any

from relay.core.compact import render
from relay.core.limits import size_text
from relay.core.names import clipped

_TEXTUAL = re.compile(r"text/|.*(?:json|xml|yaml|javascript|graphql|toml|urlencoded)")


@dataclass(frozen=True)
class Reply:
    status: int
    url: str
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes
    encoding: str = "utf-8"

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def status_line(self) -> str:
        return status_line(self.status)

    @property
    def text(self) -> str | None:
        """None for a binary body."""
        if not _TEXTUAL.match(self.media_type) and (self.media_type or b"\0" in self.body):
            return None
        return self.body.decode(self.encoding, "replace").removeprefix("\ufeff")


def status_line(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()


def describe(reply: Reply, text: str | None) -> str:
    if not reply.body.strip():
        content = ""
    elif text is None:
        content = f"[{reply.media_type or 'Binary data'}, {size_text(len(reply.body))}]"
    else:
        content = _readable(text) if "json" in reply.media_type else text
    if reply.ok:
        return content or f"Success ({reply.status_line}, no content)."
    return f"{reply.status_line}: {content.strip()}" if content else f"{reply.status_line}."


def within(text: str, budget: int) -> str:
    if len(text) <= budget:
        return text
    notice = f"\n[Cut: the reply has {len(text):,} characters, over the budget of {budget:,}.]"
    return clipped(text, max(budget - len(notice), 1)) + notice


def _readable(text: str) -> str:
    try:
        value: Any = json.loads(text)
        return render(value)
    except (ValueError, RecursionError):
        return text
