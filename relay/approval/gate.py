"""Decides a request within a turn: by an earlier approval, a policy or a standing permission."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.approval.consent import Approve, Consent, Verdict, verdict_of
from relay.calls.call import Call
from relay.calls.request import Part, Question, Request, listing
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, ModelMessage, Row
from relay.conversation.turn import since, steps_of
from relay.manifest.effects import strongest
from relay.text import clipped

_CHANGED = "The data has changed since you allowed this, and so has the request."
_CORRECTED = "This is the request with your correction."
_SENT_BEFORE = "Another version of this turn has already sent this command."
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
        question, trigger = request.question, self.conversation.trigger()
        assert question
        # A routine has only what it was given, and only a person gives it anything.
        is_policy_void = bool(verdict) and (trigger or question.makes_routine)
        if verdict is not None and not is_policy_void:
            return verdict
        if trigger and trigger.allowed.covers(request) and not self._sent_before(request):
            return Consent.ROUTINE
        if trigger:
            question = replace(question, grants=(), coverable=False, concern=_outside(question))
        held = await self.conversation.permissions()
        lacking = tuple(grant for grant in question.grants if grant not in held)
        sent_before = self._sent_before(request)
        if question.coverable and not lacking and not sent_before:
            return Consent.PERMISSION
        is_steered = question.grants and not lacking and not question.coverable
        concern = _STEERED if is_steered else question.concern
        if sent_before:
            concern = f"{_SENT_BEFORE} {concern or ''}".strip()
        step = steps_of(since(self.conversation.messages, ModelMessage))[-1]
        decision = step.decisions.get(self.approved.id) if self.approved else None
        if decision and any(one.index == self.index for one in decision.corrections):
            concern = f"{_CORRECTED} {concern or ''}".strip()
        elif self._was_asked(request):
            concern = f"{_CHANGED} {concern or ''}".strip()
        has_values = bool(request.summary and request.summary.arguments)
        self.question = Approval(
            uuid.uuid4().hex,
            self.index,
            self.call,
            request.effect,
            str(request),
            request.digest,
            concern,
            lacking,
            rows=tuple(map(self._row, request.parts)),
            sent_before=sent_before,
            summary=request.summary,
            # Once a step has been sent, other values would not fit it.
            correctable=has_values and self.index not in step.progress,
            needs_person=bool(trigger) or question.makes_routine,
        )
        return None

    def _row(self, part: Part) -> Row:
        request = part.request
        summary = request.summary.brief() if request.summary else None
        return Row(self.index, part.key, part.label, str(request), request.digest, summary)

    def _sent_before(self, request: Request) -> tuple[str, ...]:
        requests = [part.request for part in request.parts] or [request]
        commands = {f"{one.plugin} {one.command}" for one in requests if one.effect != "read"}
        writes = self.conversation.replaced_writes() if commands else []
        return tuple(clipped(one.text, 2000) for one in writes if one.command in commands)[-20:]

    async def note(self, request: Request) -> None:
        """Finds the `question`, and lets nothing through."""
        await self.decide(request)

    def _was_asked(self, request: Request) -> bool:
        asked = {row.key for row in self.approved.rows} if self.approved else set()
        return any(part.key in asked for part in request.parts)


def _outside(question: Question) -> str:
    return f"The routine may not send this unasked. {question.concern or ''}".strip()


def shared(questions: Sequence[Approval]) -> Approval:
    """One approval in place of those for several calls of a reply."""
    if len(questions) == 1:
        return questions[0]
    rows: list[Row] = []
    for one in questions:
        label = clipped(str(one.call), 300)
        rows += [replace(row, label=f"{label}: {row.label}") for row in one.rows]
        if not one.rows:
            words = one.summary, one.correctable
            rows.append(Row(one.index, "", label, one.request, one.digest, *words))
    grants = dict.fromkeys(grant for one in questions for grant in one.grants)
    return replace(
        questions[0],
        effect=strongest(one.effect for one in questions),
        request=listing([(row.label, row.request) for row in rows]),
        concern=" ".join(dict.fromkeys(one.concern for one in questions if one.concern)) or None,
        grants=tuple(grants) if all(one.grants for one in questions) else (),
        rows=tuple(rows),
        sent_before=tuple(dict.fromkeys(text for one in questions for text in one.sent_before)),
        summary=None,
        correctable=False,
        needs_person=any(one.needs_person for one in questions),
    )
