"""Decides a request within a turn: by an earlier approval, a policy or a standing permission."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.approval.consent import Approve, Consent, Verdict, verdict_of
from relay.calls.call import Call
from relay.calls.request import Request, listing
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, Row
from relay.manifest.effects import strongest
from relay.text import clipped

_CHANGED = "The data has changed since you allowed this, and so has the request."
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

    async def decide(self, request: Request) -> Verdict:
        # A request that changed after it was approved is asked about again.
        if self.approved and self.approved.covers(self.index, request.digest):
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
        concern = _STEERED if question.grants and not lacking else question.concern
        if self.approved and self._was_asked(request):
            concern = f"{_CHANGED} {concern or ''}".strip()
        rows = (
            Row(self.index, part.key, part.label, str(part.request), part.request.digest)
            for part in request.parts
        )
        self.question = Approval(
            uuid.uuid4().hex,
            self.index,
            self.call,
            request.effect,
            str(request),
            request.digest,
            concern,
            lacking,
            rows=tuple(rows),
        )
        return None

    async def note(self, request: Request) -> None:
        """Finds the `question`, and lets nothing through."""
        await self.decide(request)

    def _was_asked(self, request: Request) -> bool:
        asked = {row.key for row in self.approved.rows} if self.approved else set()
        return any(part.key in asked for part in request.parts)


def shared(questions: Sequence[Approval]) -> Approval:
    """One approval in place of those for several calls of a reply."""
    if len(questions) == 1:
        return questions[0]
    rows: list[Row] = []
    for one in questions:
        label = clipped(str(one.call), 300)
        rows += [replace(row, label=f"{label}: {row.label}") for row in one.rows]
        rows += [] if one.rows else [Row(one.index, "", label, one.request, one.digest)]
    grants = dict.fromkeys(grant for one in questions for grant in one.grants)
    return replace(
        questions[0],
        effect=strongest(one.effect for one in questions),
        request=listing([(row.label, row.request) for row in rows]),
        concern=" ".join(dict.fromkeys(one.concern for one in questions if one.concern)) or None,
        grants=tuple(grants) if all(one.grants for one in questions) else (),
        rows=tuple(rows),
    )
