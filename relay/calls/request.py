"""The request that a call becomes. A person is shown it, and an approval is pinned to it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from relay.assets import as_text
from relay.limits import size_text
from relay.manifest.effects import Effect
from relay.names import OWNER
from relay.text import compact_json


@dataclass(frozen=True)
class Permission:
    """Leave for good: to run one write `command`, or to pass data from the plugin `source`."""

    plugin: str
    destination: str
    command: str = ""
    source: str = ""
    form: str = ""
    """A digest of how the command makes its request."""

    def __str__(self) -> str:
        if self.source:
            return f"Pass data from {self.source} to {self.plugin}"
        return f"Run {self.plugin} {self.command}"


@dataclass(frozen=True)
class Question:
    """Why a request needs approval."""

    concern: str | None
    """What there is to say beyond its being a write."""
    grants: tuple[Permission, ...]
    """What allowing it for good would mean. Empty if that cannot be done."""
    coverable: bool
    """Whether holding those permissions settles it this time."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Exactly what will be sent, except that a credential is still `***`."""

    plugin: str
    command: str
    effect: Effect
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes = b""
    question: Question | None = None
    user: str = OWNER
    afterwards: tuple[str, ...] = ()
    """Where its content goes from there, in sentences."""

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        blocks = ["\n".join(lines), _legible(self.body), "\n".join(self.afterwards)]
        return "\n\n".join(filter(None, blocks))

    @property
    def digest(self) -> str:
        parts = [self.plugin, self.effect, self.method, self.url, dict(self.headers)]
        head = compact_json([*parts, *self.afterwards])
        return hashlib.sha256(head.encode() + self.body).hexdigest()


def _legible(body: bytes) -> str:
    """Text stays whole, for the user must see what they approve. A binary part is only measured."""
    boundary = body.partition(b"\r\n")[0]
    if boundary.startswith(b"--") and body.endswith(boundary + b"--\r\n"):
        parts = (part.partition(b"\r\n\r\n") for part in body.split(boundary))
        shown = (_text(head + gap) + _text(content) for head, gap, content in parts)
        return _text(boundary).join(shown)
    return _text(body)


def _text(data: bytes) -> str:
    text = as_text(data)
    return f"({size_text(len(data))} of binary data)\n" if text is None else text
