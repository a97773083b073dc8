"""What `relay chat --json` prints."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import Approval, Message, UserMessage
from relay.conversation.turn import since, steps_of


def report(conversation: Conversation | None, start: int, error: str | None) -> str:
    """`start` is where the turn begins. `error` is a failure that no message records."""
    messages = since(conversation.messages[start:], UserMessage) if conversation else []
    turn = Turn.last_of(Conversation(messages=list(messages)))
    return json.dumps(
        {
            "status": "error" if error else turn.status,
            "text": turn.text,
            "reason": error or turn.reason,
            "calls": _calls(messages),
            "approval": _approval(turn.approval) if turn.approval else None,
            "conversation": conversation.id if conversation else None,
            "model": turn.model,
            "usage": asdict(turn.usage) if turn.usage else None,
        }
    )


def _approval(asked: Approval) -> dict[str, Any]:
    shown = {name: getattr(asked, name) for name in ("id", "request", "effect", "concern")}
    if asked.form:
        shown["form"] = {"message": asked.form.message, "schema": asked.form.schema}
    return shown


def _calls(messages: Sequence[Message]) -> list[dict[str, Any]]:
    calls = []
    for step in steps_of(messages):
        for index, call in enumerate(step.reply.calls):
            outcome = step.outcomes.get(index)
            unfinished = "unknown" if index in step.started else "pending"
            calls.append(
                {
                    "plugin": call.plugin,
                    "command": call.command,
                    "call": (call.error and call.text) or str(call),
                    "status": outcome.status if outcome else unfinished,
                    "result": outcome.text if outcome else None,
                    "calls": _calls(step.inner.get(index, [])),
                }
            )
    return calls
