"""A call, who makes it, the request that it becomes, and its result."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any, Literal

from relay.core.assets import Asset, Provenance, as_text
from relay.core.limits import size_text
from relay.core.manifest.model import Effect

Status = Literal["ok", "invalid", "failed", "pending", "denied", "unknown"]
OWNER = "owner"
DECLINED = "The user declined this call, so nothing was sent."
UNKNOWN_ADVICE = "It may or may not have taken effect. Do not repeat it; check, or tell the user."


@dataclass(frozen=True)
class ToolCall:
    """A call in a provider's own format, as it was received."""

    id: str
    name: str
    arguments: str
    extra: Any = None
    """Gemini signs its calls, and needs the signature back."""

    def for_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": self.arguments}
        extra = {"extra_content": self.extra} if self.extra else {}
        return {"id": self.id, "type": "function", "function": function, **extra}


@dataclass(frozen=True)
class Call:
    """`str(call)` is the one form that the prompt teaches."""

    plugin: str
    command: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    """Why the line could not be read. Such a call sends nothing."""
    text: str = field(default="", compare=False)
    """The call as it was written."""
    native: ToolCall | None = field(default=None, compare=False)

    def __str__(self) -> str:
        pairs = (f"{name}={compact_json(value)}" for name, value in self.arguments.items())
        return "!" + " ".join(filter(None, (self.plugin, self.command, *pairs)))


@dataclass(frozen=True, kw_only=True)
class Trail:
    """What a conversation holds so far, as far as the rules of approval need it."""

    sources: frozenset[Provenance] = frozenset()
    typed: tuple[str, ...] = ()
    addresses: frozenset[str] = frozenset()
    """Web addresses that the user or a result gave."""


@dataclass(frozen=True, kw_only=True)
class Caller:
    """On whose behalf a call runs."""

    user: str = OWNER
    now: datetime | None = None
    """The user's time, in their zone. By default, this machine's."""
    budget: int | None = None
    """Lowers the relay's budget for a result, in characters."""
    trail: Trail = Trail()
    conversation: str | None = None
    source: Literal["user", "assistant"] = "assistant"
    """Who wrote the call."""
    delegates: bool = False
    """It runs an assistant itself, once `execute` has let the call through."""


class Consent(Enum):
    """On whose word a request that needs approval is sent."""

    PERSON = "person"
    PERMISSION = "standing permission"
    POLICY = "policy"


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

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        return "\n".join([*lines, "", _legible(self.body)] if self.body else lines)

    @property
    def digest(self) -> str:
        head = compact_json([self.plugin, self.effect, self.method, self.url, dict(self.headers)])
        return hashlib.sha256(head.encode() + self.body).hexdigest()


@dataclass(frozen=True)
class Result:
    call: Call
    status: Status
    text: str
    """What the model reads."""
    request: Request | None = None
    assets: tuple[Asset, ...] = ()
    """What was kept of the reply."""
    sources: tuple[Provenance, ...] = ()
    """The plugins whose data may be in `text`."""


def caution(effect: Effect, concern: str | None) -> str:
    """What a person should know before they approve. Empty for an ordinary write."""
    return " ".join(filter(None, ("It cannot be undone." * (effect == "destructive"), concern)))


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


compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
