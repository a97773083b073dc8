"""The pieces in which a model's reply arrives."""

from dataclasses import dataclass
from typing import Any

from relay.calls.call import ToolCall


@dataclass(frozen=True)
class CutOff:
    """The reply ran into its token limit."""


@dataclass(frozen=True)
class Usage:
    """The tokens of one reply."""

    prompt: int
    completion: int
    cached: int = 0
    """How many of the `prompt` tokens the server had read before."""
    cost: float | None = None
    """In US dollars, if the provider or the operator gives a price."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.prompt + other.prompt,
            self.completion + other.completion,
            self.cached + other.cached,
            sum(costs) if costs else None,
        )


@dataclass(frozen=True)
class Prose:
    """The next piece of the model's reply."""

    text: str


@dataclass(frozen=True)
class Reasoning:
    """The next piece of the model's reasoning."""

    text: str


@dataclass(frozen=True)
class Activity:
    """The model has written this many characters of a tool call that is not complete yet."""

    size: int


@dataclass(frozen=True)
class ProviderState:
    """What the provider needs back with this reply's tool calls, such as signed reasoning."""

    data: dict[str, Any]


@dataclass(frozen=True)
class RefusedCall:
    """The provider refused a tool call that its model wrote."""

    reason: str
    text: str = ""


Detail = Reasoning | Activity | ProviderState | RefusedCall
"""A model with `gives_details` yields these too, when it is given the option `details=True`."""
Chunk = str | CutOff | ToolCall | Usage | Detail
