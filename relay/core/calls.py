"""A call, who makes it, the request that it becomes, and its result."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from relay.core.limits import size_text
from relay.core.manifest.model import Effect

Status = Literal["ok", "invalid", "failed", "pending", "denied", "unknown"]
OWNER = "owner"
DECLINED = "The user declined this call, so nothing was sent."
UNKNOWN_ADVICE = "It may or may not have taken effect. Do not repeat it; check, or tell the user."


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

    def __str__(self) -> str:
        pairs = (f"{name}={compact_json(value)}" for name, value in self.arguments.items())
        return "!" + " ".join(filter(None, (self.plugin, self.command, *pairs)))


@dataclass(frozen=True, kw_only=True)
class Caller:
    """On whose behalf a call runs."""

    user: str = OWNER
    now: datetime | None = None
    """The user's time, in their zone. By default, this machine's."""
    budget: int | None = None
    """Lowers the relay's budget for a result, in characters."""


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

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        if b"\0" in self.body:
            lines += ["", f"({size_text(len(self.body))} of binary data)"]
        elif self.body:
            lines += ["", self.body.decode(errors="replace")]
        return "\n".join(lines)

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


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
