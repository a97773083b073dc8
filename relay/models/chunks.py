"""The pieces in which a model's reply arrives."""

from dataclasses import dataclass

from relay.calls.call import ToolCall


@dataclass(frozen=True)
class CutOff:
    """The reply ran into its token limit."""


@dataclass(frozen=True)
class Usage:
    """The tokens of one reply."""

    prompt: int
    completion: int


@dataclass(frozen=True)
class Prose:
    """The next piece of the model's reply."""

    text: str


Chunk = str | CutOff | ToolCall | Usage
