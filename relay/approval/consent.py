"""Who may approve a request, and on whose word it is sent."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from enum import Enum

from relay.calls.allow_list import AllowList
from relay.calls.request import Request
from relay.manifest.effects import Effect


class Consent(Enum):
    """On whose word a request that needs approval is sent."""

    PERSON = "person"
    PERMISSION = "standing permission"
    POLICY = "policy"
    ROUTINE = "routine"


@dataclass(frozen=True)
class AllBut:
    """A person's yes to a request's `parts`, except those at these positions."""

    skip: Collection[int]


Verdict = Consent | AllBut | bool | None
Approve = bool | Callable[[Request], Awaitable[Verdict]] | None


@dataclass(frozen=True)
class AllowOnly:
    """A policy that leaves all else open. It asks nobody, so it can be consulted ahead of time."""

    allowed: AllowList

    async def __call__(self, request: Request) -> Verdict:
        return Consent.POLICY if self.allowed.covers(request) else None


async def verdict_of(approve: Approve, request: Request) -> Verdict:
    """None if nobody has decided yet."""
    return await approve(request) if callable(approve) else approve


def caution(effect: Effect, concern: str | None) -> str:
    """What a person should know before they approve. Empty for an ordinary write."""
    if effect == "destructive":
        return f"It cannot be undone. {concern or ''}".strip()
    return concern or ""
