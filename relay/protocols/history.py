"""Turns an OpenAI client's history into a conversation.

The client's text is never read for calls or approvals. What the relay did for an earlier answer
comes from its own record of that answer, and with it the rules of approval carry on.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from relay.core.calls import ToolCall
from relay.core.errors import NotFoundError
from relay.core.messages import (
    Compaction,
    Message,
    ModelMessage,
    Outcome,
    Returned,
    Stop,
    UserMessage,
)
from relay.core.turn import abandoned
from relay.store.exchanges import Exchange
from relay.workspace.workspace import Workspace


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
    tool_call_id: str = ""

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [{"text": self.content or ""}]
        text = "\n".join(str(part["text"]) for part in parts if "text" in part)
        return text.encode(errors="replace").decode()

    @property
    def digest(self) -> str:
        return digest(self.text, [self.tool_call_id, *(call.id for call in self.tool_calls or ())])

    def as_message(self) -> Message:
        if self.role == "tool":
            return Returned(self.tool_call_id, self.text)
        if self.role == "assistant":
            calls = (
                ToolCall(c.id, c.function.name, c.function.arguments, c.extra_content)
                for c in self.tool_calls or ()
            )
            return ModelMessage(self.text, handed=tuple(calls))
        parts = self.content if isinstance(self.content, list) else []
        return UserMessage(self.text, "", parts=tuple(part for part in parts if "text" not in part))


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


async def rebuilt(said: Sequence[ClientMessage], workspace: Workspace) -> History:
    records: dict[str, list[Exchange]] = {}
    for one in await workspace.exchanges.behind({m.digest for m in said if m.role == "assistant"}):
        records.setdefault(one.answer, []).append(one)
    history, question = History(), ""
    for message in said:
        known = records.get(message.digest, []) if message.role == "assistant" else []
        # An approval's id makes an answer unique. Any other could also belong to another chat.
        exchange = next((e for e in reversed(known) if e.approval or e.question == question), None)
        behind = await _behind(exchange, workspace) if exchange else None
        if exchange and behind is not None:
            before = [] if exchange.conversation else history.messages
            history = History([*before, *behind, *abandoned(behind)], exchange)
        else:
            history = History([*history.messages, *_sources(known), message.as_message()])
        question = message.digest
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


def _sources(exchanges: Sequence[Exchange]) -> list[Message]:
    """An answer that cannot be placed exactly still counts as holding what any such answer held."""
    held = {
        source
        for e in exchanges
        for m in e.messages
        if isinstance(m, Outcome)
        for source in m.sources
    }
    return [ModelMessage("", sources=tuple(sorted(held)))] if held else []
