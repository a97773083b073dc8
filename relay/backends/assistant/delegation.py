"""What one assistant may ask of another, and what it is told afterwards."""

from collections.abc import Sequence
from dataclasses import replace

from relay.calls.call import Call
from relay.calls.result import UNKNOWN_ADVICE, Status
from relay.conversation.messages import (
    Allowance,
    Approval,
    Decision,
    Message,
    ModelMessage,
    Nested,
    Outcome,
    Stop,
    UserMessage,
    innermost,
)
from relay.conversation.turn import abandoned, since, steps_used
from relay.limits import Limits
from relay.text import clipped


def allowance_of(messages: Sequence[Message], name: str, limits: Limits) -> Allowance:
    """What the assistant `name` has for the current turn."""
    said = next(iter(since(messages, UserMessage)), None)
    given = said.relayed if isinstance(said, UserMessage) else None
    if not given:
        return Allowance(limits.steps, (name,))
    return Allowance(min(given.steps, limits.steps), (*given.chain, name))


def passed_on(
    own: Allowance, messages: Sequence[Message], asked: str, limits: Limits
) -> Allowance | str:
    """What is left for the assistant that is asked, or why it cannot be."""
    if asked in own.chain:
        return f"Not asked: {asked} is itself waiting for this answer."
    if len(own.chain) > limits.nesting:
        return f"Not asked: assistants may be nested {limits.nesting} deep (limit `nesting`)."
    # One step is kept back, to tell the user what came of it.
    if (steps := own.steps - steps_used(messages) - 1) < 1:
        return "Not asked: this turn has used up its steps (limit `steps`)."
    return Allowance(steps, own.chain)


def report(inner: Sequence[Message]) -> tuple[Status, str]:
    """The answer, and whatever went wrong on the way, since a model may leave that out."""
    answers = [m.text for m in inner if isinstance(m, ModelMessage) and m.text]
    outcomes = [m for m in map(innermost, inner) if isinstance(m, Outcome)]
    stop = inner[-1] if isinstance(inner[-1], Stop) else None
    told = [o for o in outcomes if stop or o.status in ("failed", "denied", "unknown")]
    lines = [
        *answers[-1:],
        *([f"It did not finish: {stop.text}"] if stop else []),
        *(f"({clipped(str(o.call), 200)}: {o.status})" for o in told),
    ]
    unsure = any(o.status == "unknown" for o in outcomes) or (stop and stop.reason == "interrupted")
    status: Status = "unknown" if unsure else "failed" if stop else "ok"
    return status, "\n".join(lines) or "It gave no answer."


def broken_off(inner: Sequence[Message], reason: str, is_lost: bool) -> list[Message]:
    """If word of it `is_lost`, another relay may have done anything that was open."""

    def unsure(end: Message) -> Message:
        if isinstance(end, Nested):
            return replace(end, message=unsure(end.message))
        return (
            replace(end, status="unknown", text=UNKNOWN_ADVICE) if isinstance(end, Outcome) else end
        )

    if is_lost:
        return [*map(unsure, abandoned(inner)), Stop("interrupted", f"{reason} {UNKNOWN_ADVICE}")]
    return [*abandoned(inner), Stop("model_error", reason)]


def decision_to_send(inner: Sequence[Message]) -> Decision | None:
    last = innermost(inner[-1])
    return (
        replace(last, approval=last.approval.partition(".")[2])
        if isinstance(last, Decision)
        else None
    )


def mirrored(message: Message, tag: str, site: str) -> Message:
    """A message from another relay. It can show and ask, but it has no say over anything here."""
    match message:
        case Nested():
            return replace(message, message=mirrored(message.message, tag, site))
        case Approval():
            concern = f"{site} asks this, and would send it. {message.concern or ''}".strip()
            if message.form and not message.form.is_usable:
                raise ValueError("No relay asks with such a form.")
            if message.form:
                concern = f"Through {site}, {message.concern or message.form.message}"
            # A correction is checked against a manifest, which only that relay has.
            rows = tuple(replace(row, correctable=False) for row in message.rows)
            message = replace(message, rows=rows, correctable=False)
            return replace(message, id=f"{tag}.{message.id}", grants=(), concern=concern)
        case Decision():
            return replace(message, approval=f"{tag}.{message.approval}", corrections=())
        case Outcome():
            return replace(message, assets=(), sources=())
        case ModelMessage():
            return replace(message, sources=(), direct=False, handed=(), provider_state=None)
        case UserMessage():
            return replace(
                message, attachments=(), parts=(), relayed=None, replaces=None, trigger=None
            )
    return message


def is_coherent(messages: Sequence[Message], calls: Sequence[Call] = ()) -> bool:
    """Whether everything that names a call names one that exists."""
    inner: dict[int, list[Message]] = {}
    for message in messages:
        if isinstance(message, ModelMessage):
            if not all(map(is_coherent, inner.values())):
                return False
            calls, inner = message.calls, {}
        elif (index := getattr(message, "index", None)) is not None and not 0 <= index < len(calls):
            return False
        elif isinstance(message, Nested):
            inner.setdefault(message.index, []).append(message.message)
    return all(map(is_coherent, inner.values()))
