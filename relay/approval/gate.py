"""Decides a request within a turn: by an earlier approval, a policy or a standing permission."""

import uuid
from dataclasses import dataclass

from relay.approval.consent import Approve, Consent, verdict_of
from relay.calls.call import Call
from relay.calls.request import Request
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval

_STEERED = "Your standing permission does not apply: another plugin's result came before this."


@dataclass
class Gate:
    """For call number `index` of the last reply. If it cannot decide, it has a `question`."""

    conversation: Conversation
    index: int
    call: Call
    approved: Approval | None
    approve: Approve
    question: Approval | None = None

    async def decide(self, request: Request) -> Consent | bool:
        # A request that changed after it was approved is asked about again.
        if self.approved and self.approved.digest == request.digest:
            return Consent.PERSON
        verdict = await verdict_of(self.approve, request)
        if verdict is not None:
            return verdict
        question = request.question
        assert question
        held = await self.conversation.permissions()
        lacking = tuple(grant for grant in question.grants if grant not in held)
        if question.coverable and not lacking:
            return Consent.PERMISSION
        self.question = Approval(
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
