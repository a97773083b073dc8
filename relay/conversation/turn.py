"""What happens next in a turn, as a pure function of the conversation."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from relay.calls.call import Call
from relay.calls.form import Answer
from relay.calls.result import DECLINED, LOST, UNKNOWN_ADVICE
from relay.calls.validation import with_defaults
from relay.conversation.messages import (
    Approval,
    Correction,
    Decision,
    Message,
    ModelMessage,
    Nested,
    Outcome,
    Progress,
    Resume,
    Returned,
    Started,
    Stop,
    UserMessage,
    innermost,
)
from relay.conversation.progress import broken_off
from relay.manifest.catalog import Catalog
from relay.manifest.model import RESERVED_NAMES
from relay.numbers import with_decimals
from relay.text import clipped, listed, read_json

_ABANDONED = "Not run: the user moved on."
_STOPPED = "It was stopped part of the way."
_REST_DECLINED = "The user declined to go on."
_CUT_SHORT = f"It was stopped before it answered. {UNKNOWN_ADVICE}"
_UNANSWERED = f"The user did not answer the server's question. {UNKNOWN_ADVICE}"
_REPEATED = "Not run: you already made this call. Do not make it again; answer from its result."


@dataclass(frozen=True)
class AskModel:
    in_words: bool = False
    """Its last reply only repeated calls, so this one should have none."""


@dataclass(frozen=True)
class Run:
    """Calls of `reply` that may run at the same time."""

    reply: ModelMessage
    indexes: Sequence[int]
    approved: Approval | None = None
    answer: Answer | None = None
    """The user's answer to the form in `approved`."""


@dataclass(frozen=True)
class Delegate:
    """Go on with the assistant that this call has asked."""

    reply: ModelMessage
    index: int


@dataclass(frozen=True)
class Record:
    message: Message


@dataclass(frozen=True)
class Finish:
    waiting: Approval | None = None


Action = AskModel | Run | Delegate | Record | Finish
_IsHeld = Callable[[Outcome], bool]


@dataclass
class Step:
    """One reply, and what has become of its calls."""

    reply: ModelMessage
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    approvals: dict[int, Approval] = field(default_factory=dict)
    decisions: dict[str, Decision] = field(default_factory=dict)
    started: set[int] = field(default_factory=set)
    inner: dict[int, list[Message]] = field(default_factory=dict)
    progress: dict[int, list[Progress]] = field(default_factory=dict)
    asked: list[Approval] = field(default_factory=list)
    """In order. `approvals` has only the latest for each call."""
    changed: dict[int, list[str]] = field(default_factory=dict)
    """The arguments that the user corrected. `reply` has the calls with their new values."""

    @property
    def unfinished(self) -> list[int]:
        return [index for index in range(len(self.reply.calls)) if index not in self.outcomes]

    def decide(self, decision: Decision) -> None:
        self.decisions[decision.approval] = decision
        asked = next((one for one in self.asked if one.id == decision.approval), None)
        if asked:
            for correction in decision.corrections:
                self._correct(asked, correction)

    def _correct(self, asked: Approval, correction: Correction) -> None:
        calls, index = list(self.reply.calls), correction.index
        call = replace(calls[index], arguments=read_json(correction.arguments))
        calls[index] = replace(call, text=str(call))
        self.reply = replace(self.reply, calls=tuple(calls))
        self.changed[index] = sorted({*self.changed.get(index, ()), *correction.changed})
        # For this call, the approval now covers the corrected request and no other.
        rows = (replace(row, digest=correction.digest) for row in asked.rows)
        self.approvals[index] = replace(asked, digest=correction.digest, rows=tuple(rows))

    def with_changes(self, index: int, text: str) -> str:
        """A result's text, and what the model could not know: that the user corrected its call."""
        if index not in self.changed:
            return text
        names = listed([f"`{name}`" for name in self.changed[index]])
        call = clipped(str(self.reply.calls[index]), 2000)
        return f"{text}\n\nThe user corrected {names} before allowing this. The call was: {call}"


def since(messages: Sequence[Message], *kinds: type[Message]) -> Sequence[Message]:
    """From the last message of one of these kinds to the end."""
    positions = range(len(messages) - 1, -1, -1)
    return messages[next((p for p in positions if isinstance(messages[p], kinds)), 0) :]


def steps_of(messages: Sequence[Message]) -> list[Step]:
    steps: list[Step] = []
    for message in messages:
        match message:
            case ModelMessage():
                steps.append(Step(message))
            case Outcome() if steps:
                steps[-1].outcomes[message.index] = message
            case Approval() if steps:
                steps[-1].asked.append(message)
                for index in {message.index, *(row.index for row in message.rows)}:
                    steps[-1].approvals[index] = message
                if message.form:  # The write is not lost: its server waits for the user.
                    steps[-1].started.discard(message.index)
            case Decision() if steps:
                steps[-1].decide(message)
            case Started() if steps:
                steps[-1].started.add(message.index)
            case Progress() if steps:
                steps[-1].progress.setdefault(message.index, []).append(message)
            case Nested() if steps:
                steps[-1].inner.setdefault(message.index, []).append(message.message)
    return steps


def next_action(
    messages: Sequence[Message], catalog: Catalog, most_steps: int, is_held: _IsHeld
) -> Action:
    """A call that `is_held` was never tried, so making it again is no repeat."""
    if not messages or isinstance(messages[-1], Stop):
        return Finish()
    turn = since(messages, UserMessage)
    steps = steps_of(turn)
    if steps and steps[-1].unfinished:
        return _next_calls(steps[-1], turn, catalog, is_held)
    recent = steps_of(since(messages, UserMessage, Resume, Returned))
    if not recent:
        return AskModel()
    last = recent[-1].reply
    if last.cut_off and not last.calls and not last.handed:
        return Record(Stop("cut_off", "The reply reached the model's token limit."))
    if last.direct or not last.calls:
        return Finish()
    if last.handed:
        return Record(ModelMessage("", handed=last.handed))
    if sum(all(outcome.repeat for outcome in step.outcomes.values()) for step in recent) > 1:
        return Record(Stop("repeating", "The model kept repeating a call, so it was stopped."))
    if steps_used(messages) >= most_steps:
        return Record(Stop("step_limit", f"Stopped after {most_steps} steps (limit `steps`)."))
    return AskModel(all(outcome.repeat for outcome in recent[-1].outcomes.values()))


def steps_used(messages: Sequence[Message]) -> int:
    """Replies since the user last acted, with those of the assistants that were asked."""
    recent = since(messages, UserMessage, Resume, Returned)
    return sum(isinstance(innermost(message), ModelMessage) for message in recent)


def waiting(messages: Sequence[Message]) -> Approval | None:
    """The question that the user has yet to answer."""
    for step in steps_of(since(messages, ModelMessage)):
        for index in step.unfinished:
            if (approval := step.approvals.get(index)) and approval.id not in step.decisions:
                return approval
            if index in step.inner and (approval := waiting(step.inner[index])):
                return approval
    return None


def addressed(decision: Decision, messages: Sequence[Message]) -> Message:
    """The decision, for whichever assistant is waiting for it."""
    for step in steps_of(since(messages, ModelMessage)):
        for index in step.unfinished:
            if waiting(inner := step.inner.get(index, [])):
                return Nested(index, addressed(decision, inner))
    return decision


def is_calling(messages: Sequence[Message]) -> bool:
    for step in steps_of(since(messages, ModelMessage)):
        for index in step.unfinished:
            return is_calling(step.inner[index]) if index in step.inner else not waiting(messages)
    return False


def retried(messages: Sequence[Message]) -> set[int]:
    """The positions of answers that were replaced. A reply with calls never is: they happened."""
    positions, last = set(), None
    for position, message in enumerate(messages):
        if isinstance(message, UserMessage | ModelMessage):
            last = position if isinstance(message, ModelMessage) and not message.calls else None
        elif isinstance(message, Resume) and message.retry and last is not None:
            positions.add(last)
    return positions


def abandoned(messages: Sequence[Message]) -> list[Message]:
    """Outcomes for the calls that will not run now, as the user has moved on."""
    ends: list[Message] = []
    for step in steps_of(since(messages, ModelMessage)):
        for index in step.unfinished:
            call, inner = step.reply.calls[index], step.inner.get(index, [])
            ends += (Nested(index, end) for end in abandoned(inner))
            has_written = any(isinstance(innermost(one), Started | Progress) for one in inner)
            asked = step.approvals.get(index)
            if index in step.started:
                ends.append(_lost(step, index))
            elif index in step.progress:
                ends.append(broken_off(call, step.progress[index], _STOPPED))
            elif asked and asked.form and asked.effect != "read":
                ends.append(Outcome(index, call, "unknown", _UNANSWERED))
            elif inner and (has_written or not waiting(inner)):
                ends.append(Outcome(index, call, "unknown", _CUT_SHORT))
            else:
                ends.append(Outcome(index, call, "denied", _ABANDONED))
    return ends


def later_writes(messages: Sequence[Message], index: int, catalog: Catalog) -> list[int]:
    """The calls after number `index` of the last reply that can share its approval."""
    turn = since(messages, UserMessage)
    step = steps_of(turn)[-1]
    calls, found = step.reply.calls, []
    made = _already_made(turn, catalog, lambda _: False) | {_identity(calls[index], catalog)}
    for later in step.unfinished:
        call = calls[later]
        entry, identity = catalog.get(call.plugin, call.command), _identity(call, catalog)
        if later <= index or later in step.approvals or not entry:
            continue
        # What an assistant or `commands each` will send has a list of its own.
        is_plain = not entry.manifest.assistant and entry.plugin not in RESERVED_NAMES
        if (
            is_plain
            and entry.command.effect != "read"
            and (step.reply.direct or identity not in made)
        ):
            found.append(later)
            made.add(identity)
    return found


def _next_calls(step: Step, turn: Sequence[Message], catalog: Catalog, is_held: _IsHeld) -> Action:
    first, calls = step.unfinished[0], step.reply.calls
    if first in step.inner:
        asked = waiting(step.inner[first])
        return Finish(asked) if asked else Delegate(step.reply, first)
    if first in step.started:
        return Record(_lost(step, first))
    if approval := step.approvals.get(first):
        if not (decision := step.decisions.get(approval.id)):
            return Finish(approval)
        if approval.form:
            action: Literal["accept", "decline"] = "accept" if decision.approve else "decline"
            answer = Answer(approval.form, action, decision.answers or {}, decision.reason)
            return Run(step.reply, [first], approval, answer)
        own = {at: row for at, row in enumerate(approval.rows) if row.index == first}
        if decision.approve and (not own or own.keys() - set(decision.skip)):
            return Run(step.reply, [first], approval)
        reason = f" Their reason: {decision.reason}" if decision.reason else ""
        if first in step.progress:
            return Record(broken_off(calls[first], step.progress[first], _REST_DECLINED + reason))
        request = next(iter(own.values())).request if len(own) == 1 else approval.request
        return Record(Outcome(first, calls[first], "denied", DECLINED + reason, request))

    made = set() if step.reply.direct else _already_made(turn, catalog, is_held)
    if _identity(calls[first], catalog) in made:
        return Record(Outcome(first, calls[first], "invalid", _REPEATED, repeat=True))
    # A write runs alone: the reads before it must not see it, and those after it must.
    batch: list[int] = []
    for index in step.unfinished:
        identity = _identity(calls[index], catalog)
        if _writes(calls[index], catalog) or identity in made or index in step.approvals:
            break
        made.add(identity)
        batch.append(index)
    return Run(step.reply, batch or [first])


def _already_made(turn: Sequence[Message], catalog: Catalog, is_held: _IsHeld) -> set[str]:
    """A read or a failed call may come out differently after a write, or after the user acted."""
    for_good: set[str] = set()
    for_now: set[str] = set()
    calls: Sequence[Call] = ()
    for outcome in turn:
        if isinstance(outcome, ModelMessage):
            calls = outcome.calls
        if isinstance(outcome, Decision):
            # What the user has corrected must not be sent in its first form after all.
            for_good |= {_identity(calls[one.index], catalog) for one in outcome.corrections}
        if isinstance(outcome, Resume):
            for_now.clear()
        if not isinstance(outcome, Outcome) or _was_left_out(outcome) or is_held(outcome):
            continue
        settled = _writes(outcome.call, catalog) and outcome.status not in ("invalid", "failed")
        if settled and outcome.status != "denied":
            for_now.clear()
        (for_good if settled else for_now).add(_identity(outcome.call, catalog))
    return for_good | for_now


def _was_left_out(outcome: Outcome) -> bool:
    """The user moved on, or the reply had too many calls."""
    return outcome.text == _ABANDONED or (outcome.status == "denied" and bool(outcome.call.error))


def _identity(call: Call, catalog: Catalog) -> str:
    entry = catalog.get(call.plugin, call.command)
    if call.error or not entry:
        return call.text
    arguments = {**call.arguments, **with_defaults(entry, call.arguments)}
    return json.dumps(
        [entry.plugin, entry.name, with_decimals(arguments)], sort_keys=True, default=str
    )


def _writes(call: Call, catalog: Catalog) -> bool:
    """Or may write, as an assistant may."""
    entry = catalog.get(call.plugin, call.command)
    return entry is not None and (entry.command.effect != "read" or entry.manifest.assistant)


def _lost(step: Step, index: int) -> Outcome:
    return Outcome(index, step.reply.calls[index], "unknown", step.with_changes(index, LOST))
