"""A call, and who makes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

from relay.assets import Provenance
from relay.names import OWNER
from relay.text import compact_json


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
    takes_questions: bool = False
    """It puts an MCP server's question to the user, and goes on with their answer."""
    position: tuple[int, ...] = ()
    """Which item and step of a call it is. Equal requests get different ids by this."""

    def at(self, index: int) -> Self:
        return replace(self, position=(*self.position, index))
