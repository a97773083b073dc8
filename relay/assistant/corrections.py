"""A user's changes to a call that waits for approval, checked as any call is."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from relay.assistant.call_step import caller_of
from relay.backends.assistant.inner_turn import InnerConversation
from relay.calls.call import Call
from relay.calls.coercion import coerce
from relay.calls.form import AnswerError
from relay.calls.result import Result
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, Correction, Decision, ModelMessage, Nested
from relay.conversation.turn import addressed, since, steps_of
from relay.engine import Engine
from relay.manifest.catalog import CatalogEntry
from relay.manifest.schemas import Shape
from relay.names import fold
from relay.text import compact_json, read_json


async def with_correction(
    decision: Decision, asked: Approval, conversation: Conversation, engine: Engine
) -> Decision:
    """Plans the changed call, and pins the decision to its request. Raises `AnswerError`."""
    if not decision.changes:
        return decision
    [step] = steps_of(since(conversation.messages, ModelMessage))
    if isinstance(inner := addressed(decision, conversation.messages), Nested):
        _, _, engine = engine.assistant(step.reply.calls[inner.index].plugin)
        conversation = InnerConversation.of(conversation, inner.index)
        return await with_correction(decision, asked, conversation, engine)

    call = step.reply.calls[asked.index]
    if entry := engine.catalog.get(call.plugin, call.command):
        call = _changed(call, decision.changes, entry)
    arguments = compact_json(call.arguments)
    if len(arguments) > engine.limits.call_chars:
        most = engine.limits.call_chars
        raise AnswerError(f"A call may have at most {most:,} characters (limit `call_chars`).")
    plan = await engine.plan(call, caller_of(conversation, step.reply))
    if isinstance(plan, Result):
        raise AnswerError(plan.text.partition("\nUsage: ")[0])
    # The user's yes does not cover a warning that they have not seen.
    concern = plan.request.question.concern if plan.request.question else None
    is_covered = not concern or concern in (asked.concern or "")
    correction = Correction(arguments, plan.request.digest if is_covered else "")
    return replace(decision, correction=correction)


def _changed(call: Call, changes: Mapping[str, Any], entry: CatalogEntry) -> Call:
    """An unknown name is kept, for validation to refuse."""

    def own_name(name: str) -> str:
        return entry.parameter(name).name if fold(name) in entry.spellings else name

    arguments = {own_name(name): value for name, value in call.arguments.items()}
    for name, value in changes.items():
        if not (parameter := entry.spellings.get(fold(name))):
            arguments[name] = value
        elif value is None:
            arguments.pop(parameter.name, None)
        else:
            arguments[parameter.name] = _typed(
                value, arguments.get(parameter.name), parameter.shape
            )
    return replace(call, arguments=arguments)


def _typed(value: Any, before: Any, shape: Shape) -> Any:
    """Where the manifest admits text too, a number or a list that is edited as text stays one."""
    if isinstance(value, str) and not isinstance(before, str | None):
        with suppress(ValueError, RecursionError):
            if type(read := read_json(value)) is type(before) or not shape.types:
                value = read
    return coerce(value, shape)
