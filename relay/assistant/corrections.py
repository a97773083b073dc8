"""A user's changes to a call that waits for approval, checked as any call is."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from relay.assistant.call_step import caller_of
from relay.backends.assistant.inner_turn import InnerConversation
from relay.calls.call import Call
from relay.calls.coercion import coerce
from relay.calls.form import AnswerError
from relay.calls.result import Result, without_usage
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, Correction, Decision, ModelMessage, Nested
from relay.conversation.turn import addressed, since, steps_of
from relay.engine import Engine
from relay.manifest.catalog import CatalogEntry
from relay.manifest.schemas import Shape
from relay.names import fold
from relay.text import compact_json, read_json


async def with_corrections(
    decision: Decision, asked: Approval, conversation: Conversation, engine: Engine
) -> Decision:
    """Plans each changed call, and pins the decision to its request. Raises `AnswerError`."""
    if not (changes := asked.changes_by_call(decision)):
        return replace(decision, corrections=())
    [step] = steps_of(since(conversation.messages, ModelMessage))
    if isinstance(inner := addressed(decision, conversation.messages), Nested):
        _, _, engine = engine.assistant(step.reply.calls[inner.index].plugin)
        conversation = InnerConversation.of(conversation, inner.index)
        return await with_corrections(decision, asked, conversation, engine)

    caller, corrections = caller_of(conversation, step.reply), []
    faults: list[str] = []
    for index, own in changes.items():
        call = step.reply.calls[index]
        if entry := engine.catalog.get(call.plugin, call.command):
            call = _changed(call, own, entry)
        plan = await engine.plan(call, caller)
        if isinstance(plan, Result):
            lines = without_usage(plan.text).splitlines()
            faults += (_place_of(index, asked) + line for line in lines)
            continue
        # The user's yes does not cover a warning that they have not seen.
        concern = plan.request.question.concern if plan.request.question else None
        digest = plan.request.digest if not concern or concern in (asked.concern or "") else ""
        corrections.append(Correction(index, tuple(own), compact_json(call.arguments), digest))
    if faults:
        raise AnswerError("\n".join(faults))
    return replace(decision, corrections=tuple(corrections))


def _place_of(index: int, asked: Approval) -> str:
    return "" if asked.correctable else f"Row {[row.index for row in asked.rows].index(index)}: "


def _changed(call: Call, changes: Mapping[str, Any], entry: CatalogEntry) -> Call:
    """An unknown name is kept, for validation to refuse."""

    def own_name(name: str) -> str:
        return entry.parameter(name).name if fold(name) in entry.spellings else name

    if not _is_json(changes):
        raise AnswerError("`changes` may hold only what JSON can: no NaN, and no other objects.")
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
            read = read_json(value)
            if _is_json(read) and (type(read) is type(before) or not shape.types):
                value = read
    return coerce(value, shape)


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True
