"""What an assistant needs of a model."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from relay.models.chunks import Chunk, Usage

Progress = Callable[[str, float | None], None]
"""Told what is happening, and how much of it is done if that is known."""


class ChatMessage(TypedDict):
    """As in Chat Completions. Without native tool calls or images, `content` is always text."""

    role: Literal["system", "user", "assistant", "tool"]
    content: Any
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]
    provider_state: NotRequired[dict[str, Any]]
    """Only for a model with `gives_details`. It may be another model's."""


Dialect = Literal["llama.cpp", "vllm", "sglang"]


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens. Without a price of their own, cached tokens are `input`."""

    input: float
    output: float
    cached: float | None = None

    def of(self, usage: Usage) -> float:
        cached = usage.cached * (self.input if self.cached is None else self.cached)
        fresh = (usage.prompt - usage.cached) * self.input
        return (fresh + cached + usage.completion * self.output) / 1_000_000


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
    """It gets worked examples, and an id or link that it made up is held back."""
    call_bias: float = 0
    """In logits, on llama.cpp. Above 0 the model calls more readily, and below 0 less."""
    calls: str = "text"
    """The call format that works best for it."""
    sees_images: bool = False
    price: Price | None = None
    times_out: bool = True
    """False if it may rightly be silent for long, as a model that is being downloaded is."""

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


def gives_details(model: Model) -> bool:
    return getattr(model, "gives_details", False)


async def discovered_profile(model: Model) -> Profile:
    """A model with a `discover` method first gets to ask its server about itself."""
    if discover := getattr(model, "discover", None):
        await discover()
    return profile_of(model)
