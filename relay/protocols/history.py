"""Turns an OpenAI client's history into a conversation.

The client's text is never read for calls or approvals. What the relay did for an earlier answer
comes from its own record of that answer, and with it the rules of approval carry on.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal

from pydantic import BaseModel

from relay.approval.trail import trail_of
from relay.calls.call import ToolCall
from relay.conversation.messages import (
    Compaction,
    Message,
    ModelMessage,
    Returned,
    Stop,
    UserMessage,
)
from relay.conversation.turn import abandoned
from relay.errors import NotFoundError
from relay.service.workspace import Workspace
from relay.store.exchanges import Exchange
from relay.text import encodable


class Function(BaseModel):
    name: str
    arguments: str = ""


class ClientCall(BaseModel):
    id: str
    function: Function
    extra_content: Any = None


class ClientMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[ClientCall] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [{"text": self.content or ""}]
        text = "\n".join(str(part["text"]) for part in parts if part.get("text"))
        return encodable(text)

    @property
    def digest(self) -> str:
        return digest(
            self.text, [self.tool_call_id or "", *(call.id for call in self.tool_calls or ())]
        )

    def as_message(self) -> Message:
        if self.role == "tool":
            return Returned(self.tool_call_id or "", self.text)
        if self.role == "assistant":
            calls = (
                ToolCall(c.id, c.function.name, c.function.arguments, c.extra_content)
                for c in self.tool_calls or ()
            )
            return ModelMessage(self.text, handed=tuple(calls))
        parts = self.content if isinstance(self.content, list) else []
        return UserMessage(
            self.text, "", parts=tuple(part for part in parts if part.get("type") != "text")
        )


def digest(text: str, ids: Sequence[str]) -> str:
    """Clients trim and reflow what they store, so white space does not count."""
    return hashlib.sha256(
        json.dumps([text.split(), [key for key in ids if key]]).encode()
    ).hexdigest()


@dataclass
class History:
    messages: list[Message] = field(default_factory=list)
    last: Exchange | None = None
    """The record of the answer that came straight before the end."""


def places(said: Sequence[ClientMessage]) -> list[str]:
    """For each message, and then for the next, a digest of all that came before it."""
    return list(accumulate(said, lambda before, one: digest(before, [one.digest]), initial=""))


async def rebuilt(said: Sequence[ClientMessage], workspace: Workspace) -> History:
    steps = list(zip(said, places(said), strict=False))
    keys = {key for one, place in steps if one.role == "assistant" for key in (one.digest, place)}
    records: dict[str, list[Exchange]] = {}
    for record in await workspace.exchanges.matching(keys):
        for key in (record.answer, record.question):
            records.setdefault(key, []).append(record)
    history = History()
    for message, place in steps:
        is_answer = message.role == "assistant"
        same_text = records.get(message.digest, []) if is_answer else []
        # An approval's id makes an answer unique. Any other could also belong to another chat.
        exchange = next((e for e in reversed(same_text) if e.approval or e.question == place), None)
        behind = await _behind(exchange, workspace) if exchange else None
        if exchange and exchange.conversation and behind is not None:
            history.messages = []
        # Where a client cut an answer or dropped what came before, it is still known by the other.
        candidates = [*same_text, *records.get(place, [])] if is_answer else []
        history.messages += holding([m for record in candidates for m in record.messages])
        history.messages += (
            [message.as_message()] if behind is None else [*behind, *abandoned(behind)]
        )
        history.last = None if behind is None else exchange
    return history


async def _behind(exchange: Exchange, workspace: Workspace) -> list[Message] | None:
    messages = exchange.messages
    if exchange.conversation:
        # It may have been approved in the web chat since, and gone on there.
        with suppress(NotFoundError):
            return _lasting((await workspace.conversations.get(exchange.conversation)).messages)
        return None
    return _lasting(messages)


def _lasting(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if not isinstance(message, Compaction | Stop)]


def holding(messages: Sequence[Message]) -> list[Message]:
    """A message that the model never sees, and that stands for whose results these held."""
    held = trail_of(messages).sources
    return [ModelMessage("", sources=tuple(sorted(held)))] if held else []
