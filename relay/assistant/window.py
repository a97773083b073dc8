"""Keeps a conversation within a model's context window."""

from collections.abc import Sequence

from relay.assistant.transcript import Transcriber, last_compaction
from relay.conversation.messages import Compaction, Message, ModelMessage, Outcome, UserMessage
from relay.models.model import ChatMessage
from relay.prompt.tokens import tokens_in
from relay.text import compact_json

_PER_MESSAGE = 6


def tokens(chat: Sequence[ChatMessage]) -> int:
    return sum(_PER_MESSAGE + tokens_in(_text(message)) for message in chat)


def fits(chat: Sequence[ChatMessage], room: int) -> bool:
    # No character is more than three tokens, so a short chat needs no count.
    ceiling = sum(3 * len(_text(message)) + _PER_MESSAGE for message in chat)
    return ceiling <= room or tokens(chat) <= room


def compaction(
    messages: Sequence[Message], transcriber: Transcriber, room: int
) -> Compaction | None:
    """Drop the oldest turns, then this turn's older results. None if nothing more can go.

    It aims for half the room, because each compaction costs the model its cached prefix.
    """
    current = last_compaction(messages)
    kept, first = 0, None
    for position, message in reversed(list(transcriber.rendered(messages, {}))):
        kept += tokens([message])
        if first is not None and kept > room // 2:
            break
        if isinstance(messages[position], UserMessage):
            first = position
    if first is not None and first > current.first:
        return Compaction(first, current.results)
    replies = [p for p, message in enumerate(messages) if isinstance(message, ModelMessage)]
    older = messages[max(current.first, current.results) : replies[-1]] if replies else ()
    if any(isinstance(message, Outcome) for message in older):
        return Compaction(current.first, replies[-1])
    return None


def _text(message: ChatMessage) -> str:
    """An image's size says nothing of its tokens, so only a server's refusal can count it."""
    content = message["content"] or ""
    text = (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )
    return text + compact_json(message["tool_calls"]) if "tool_calls" in message else text
