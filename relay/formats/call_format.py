"""`CallFormat`: how commands are offered, how calls are read, and how results go back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from relay.conversation.messages import ModelMessage, Outcome
from relay.engine import Engine
from relay.errors import RelayError
from relay.formats.reply_builder import ReplyBuilder
from relay.models.model import ChatMessage
from relay.prompt.prompts import Cue
from relay.text import listed

# By the name that `calls` takes. Each is imported on first use.
FORMATS = {
    "text": "relay.formats.text:TextFormat",
    "native": "relay.formats.native:NativeFormat",
}

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[tuple(FORMATS)]


class CallFormat(ABC):
    def __init__(self, engine: Engine, budget: int) -> None:
        """`budget` is how many characters the offered commands may take."""
        self.engine, self.budget = engine, budget

    @abstractmethod
    def opening(self) -> list[ChatMessage]:
        """The messages that come before the conversation. The first is the system prompt."""

    def tools(self) -> list[dict[str, Any]]:
        """The tool definitions that go with each request."""
        return []

    @abstractmethod
    def reader(self, options: Mapping[str, Any], *, opens_think: bool) -> ReplyBuilder:
        """Reads the calls in one reply. `options` are those that the caller gave the model."""

    @abstractmethod
    def reply(self, message: ModelMessage, position: int) -> ChatMessage:
        """An earlier reply with calls, as the model is shown it."""

    @abstractmethod
    def results(
        self, reply: ChatMessage, outcomes: Sequence[Outcome], cue: Cue
    ) -> list[ChatMessage]:
        """What came of that reply's calls, in their order."""


def format_class(name: str) -> type[CallFormat]:
    if name not in FORMATS:
        raise RelayError(f"There is no call format {name!r}; use one of: {listed(list(FORMATS))}.")
    found: type[CallFormat] = resolve_name(FORMATS[name])
    return found
