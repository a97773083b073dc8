"""What an assistant needs of a model."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from relay.models.chunks import Chunk

Progress = Callable[[str, float | None], None]
"""Told what is happening, and how much of it is done if that is known."""


class ChatMessage(TypedDict):
    """As in Chat Completions. Without native tool calls or images, `content` is always text."""

    role: Literal["system", "user", "assistant", "tool"]
    content: Any
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


Dialect = Literal["llama.cpp", "vllm", "sglang"]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A model's `profile` attribute. Without one, it gets these defaults."""

    window: int = 32_768
    """The context window, in tokens."""
    opens_think: bool = False
    """Its chat template writes `<think>`, so each reply begins as reasoning."""
    prompt_budget: int | None = None
    result_budget: int | None = None
    """Both in characters. They can only lower the relay's own limits."""
    dialect: Dialect | None = None
    """How its server takes a grammar, if it does."""
    grammar: bool = False
    """Hold every reply to real commands. Without it, a grammar only stops a repeated call."""
    small: bool = False
    """It gets lessons where the plugins bring no examples, and its guesses are held back."""
    call_bias: float = 0
    """Added to the logit of `!`, on llama.cpp, where no command seems to be asked for."""

    @property
    def reply_tokens(self) -> int:
        return min(self.window // 8, 4096)

    @property
    def room(self) -> int:
        return self.window - self.reply_tokens


class Model(Protocol):
    def stream(self, messages: Sequence[ChatMessage], **options: Any) -> AsyncGenerator[Chunk]:
        """Yield the reply in pieces, stop generating when closed, and fail with `ModelError`.

        `options` are fields of a Chat Completions request, such as `tools` and `temperature`.
        """


def profile_of(model: Model) -> Profile:
    return getattr(model, "profile", None) or Profile()


def name_of(model: Model) -> str | None:
    return getattr(model, "name", None)
