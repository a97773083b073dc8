"""Messages as JSON, for the database and the HTTP API; and a conversation as Markdown."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from relay.conversation.messages import (
    KINDS,
    Message,
    ModelMessage,
    Nested,
    Outcome,
    Resume,
    Stop,
    UserMessage,
    innermost,
)
from relay.conversation.turn import retried
from relay.numbers import holds_float
from relay.text import compact_json, fence_for, read_json

_NAMES = {kind: name for name, kind in KINDS.items()}


def to_record(message: Message) -> tuple[str, dict[str, Any]]:
    kind = _NAMES[type(message)]
    body = _adapter(kind).dump_python(message, mode="json")
    if isinstance(message, Nested):
        body["message"] = to_entry(message.message)
    if isinstance(message, ModelMessage):
        for call, record in zip(message.calls, body["calls"], strict=True):
            # A database rounds the numbers in JSON, and a paused call is yet to be sent.
            if holds_float(call.arguments):
                record["exact"] = compact_json(call.arguments)
    return kind, body


def from_record(kind: str, body: dict[str, Any]) -> Message:
    if any("exact" in record for record in body.get("calls", ())):
        body = {**body, "calls": list(map(_with_exact_arguments, body["calls"]))}
    message = _adapter(kind).validate_python(body)
    if isinstance(message, Nested):
        return replace(message, message=from_entry(body["message"]))
    return message


def to_entry(message: Message) -> dict[str, Any]:
    kind, body = to_record(message)
    return {"kind": kind, **body}


def shown_entry(message: Message) -> dict[str, Any]:
    """For a client. What a provider or a server needs back is for that one alone."""
    entry = to_entry(message)
    entry.pop("provider_state", None)
    if entry.get("form"):
        del entry["form"]["state"]
    if isinstance(message, Nested):
        entry["message"] = shown_entry(message.message)
    return entry


def from_entry(entry: dict[str, Any]) -> Message:
    return from_record(entry["kind"], entry)


def as_markdown(title: str, messages: Sequence[Message]) -> str:
    blocks, replaced = [f"# {title}"], retried(messages)
    resumed = {position - 1 for position, one in enumerate(messages) if isinstance(one, Resume)}
    for position, message in enumerate(messages):
        match message:
            case UserMessage():
                files = (f"Attached: {file.name}" for file in message.attachments)
                blocks += ["## You", message.text, *files, "## Assistant"]
            case ModelMessage() if message.joint is not None:
                blocks[-1] += message.joint + message.text
            case ModelMessage() if message.text and position not in replaced:
                blocks.append(message.text)
            case Outcome() | Nested() if isinstance(end := innermost(message), Outcome):
                text = f"{end.call.text}\n[{end.status}]\n{end.text}"
                blocks.append(f"{fence_for(text)}\n{text}\n{fence_for(text)}")
            case Stop() if position not in resumed:
                blocks.append(f"*{message.text}*")
    return "\n\n".join(blocks) + "\n"


def _with_exact_arguments(record: dict[str, Any]) -> dict[str, Any]:
    return {**record, "arguments": read_json(record["exact"])} if "exact" in record else record


@cache
def _adapter(kind: str) -> TypeAdapter[Message]:
    return TypeAdapter(KINDS[kind])
