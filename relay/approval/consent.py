"""Who may approve a request, and on whose word it is sent."""

from collections.abc import Awaitable, Callable
from enum import Enum

from relay.calls.request import Request
from relay.manifest.model import Effect


class Consent(Enum):
    """On whose word a request that needs approval is sent."""

    PERSON = "person"
    PERMISSION = "standing permission"
    POLICY = "policy"


def caution(effect: Effect, concern: str | None) -> str:
    """What a person should know before they approve. Empty for an ordinary write."""
    return " ".join(filter(None, ("It cannot be undone." * (effect == "destructive"), concern)))


Approve = bool | Callable[[Request], Awaitable[Consent | bool | None]] | None
