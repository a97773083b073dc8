"""Mistakes that a person must mend. A model's or an API's mistake is a `Result` instead."""

from collections.abc import Sequence
from dataclasses import dataclass


class RelayError(Exception):
    """The message names the cause and the fix, and is fit to show as it is."""


@dataclass(frozen=True, order=True)
class Fault:
    """One thing wrong with a file."""

    source: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.message}"


class ManifestError(RelayError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        self.faults = tuple(sorted(set(faults)))
        super().__init__("\n".join(map(str, self.faults)))


class ModelError(RelayError):
    """The model could not be reached, or refused the request."""

    status: int | None = None
    """The HTTP status with which its server refused."""


class WindowExceededError(ModelError):
    """The model's server says that the conversation is too long for it."""


class ConflictError(RelayError):
    """What was asked no longer fits: it was decided already, or something else is under way."""


class NotFoundError(RelayError):
    """It does not exist, or it is another user's."""


class ForbiddenError(RelayError):
    """The owner has not allowed it."""


class UnavailableError(RelayError):
    """Nothing is wrong with the request; it may work later, or on another replica."""


class UnansweredError(RelayError):
    """Another relay gave no answer, and may have gone on with the request."""
