"""Runs one call of a turn: through its approval, and at most once."""

import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from relay.approval.consent import Approve, Consent
from relay.calls.call import Call, Caller
from relay.calls.request import Request
from relay.calls.result import Result
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, Message, Outcome, Started
from relay.relay import Relay

_STEERED = "Your standing permission does not apply: another plugin's result came before this."


@dataclass
class Attempt:
    conversation: Conversation
    append: Callable[[Message], Awaitable[None]]
    index: int
    call: Call
    approved: Approval | None
    approve: Approve
    _question: Approval | None = field(default=None, init=False)
    _began: float = field(default_factory=time.monotonic, init=False)

    async def run(self, relay: Relay, caller: Caller) -> Outcome | Approval:
        result = await relay.execute(self.call, approve=self._gate, caller=caller)
        return self._question or outcome_of(self.index, result, time.monotonic() - self._began)

    async def _gate(self, request: Request) -> Consent | bool:
        allowed = await self._decide(request)
        if allowed and request.effect != "read":
            # Only the process whose append succeeds goes on to send.
            await self.append(Started(self.index))
        self._began = time.monotonic()
        return allowed

    async def _decide(self, request: Request) -> Consent | bool:
        # A request that changed after it was approved is asked about again.
        if self.approved and self.approved.digest == request.digest:
            return Consent.PERSON
        verdict = await self.approve(request) if callable(self.approve) else self.approve
        if verdict is not None:
            return verdict
        question = request.question
        assert question
        held = await self.conversation.permissions()
        lacking = tuple(grant for grant in question.grants if grant not in held)
        if question.coverable and not lacking:
            return Consent.PERMISSION
        self._question = Approval(
            uuid.uuid4().hex,
            self.index,
            self.call,
            request.effect,
            str(request),
            request.digest,
            _STEERED if question.grants and not lacking else question.concern,
            lacking,
        )
        return False


def outcome_of(index: int, result: Result, seconds: float) -> Outcome:
    return Outcome(
        index,
        result.call,
        result.status,
        result.text,
        str(result.request) if result.request else None,
        seconds,
        assets=tuple(asset.label for asset in result.assets),
        sources=result.sources,
    )
