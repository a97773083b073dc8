"""Keeps a conversation within a model's context window."""

from collections.abc import Sequence
from dataclasses import replace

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
    """Shrink old results, then drop the oldest turns, then shrink this turn's older results.

    Each compaction costs the model its cached prefix, so it frees a third of the room or more
    where it can. None if nothing more can go.
    """
    current = last_compaction(messages)
    recent = _start_within(room // 4, messages, transcriber)
    shrunk = Compaction(current.first, max(current.results, recent), shrunk=True)
    after = [*messages, shrunk]
    size = tokens([message for _, message in transcriber.rendered(after, {})])
    has_shrunk = _has_results(messages, current, shrunk.results)
    if has_shrunk and size <= room * 2 // 3:
        return shrunk
    first = _start_within(room // 2, after, transcriber)
    if first > current.first:
        return replace(shrunk, first=first)
    replies = [p for p, message in enumerate(messages) if isinstance(message, ModelMessage)]
    if replies and _has_results(messages, current, replies[-1]):
        return replace(shrunk, results=replies[-1])
    if current.shrunk and _has_results(messages, Compaction(current.first, 0), current.results):
        return Compaction(current.first, current.results)  # Even their lines must go.
    return None


def _start_within(room: int, messages: Sequence[Message], transcriber: Transcriber) -> int:
    """Where the latest turns that fit begin. The last turn is among them in any case."""
    kept, first = 0, None
    for position, message in reversed(list(transcriber.rendered(messages, {}))):
        kept += tokens([message])
        if first is not None and kept > room:
            break
        if isinstance(messages[position], UserMessage):
            first = position
    return first or 0


def _has_results(messages: Sequence[Message], current: Compaction, end: int) -> bool:
    """Whether a result before `end` is still shown in full."""
    return any(isinstance(m, Outcome) for m in messages[max(current.first, current.results) : end])


def _text(message: ChatMessage) -> str:
    """An image's size says nothing of its tokens, so only a server's refusal can count it."""
    content = message["content"] or ""
    text = (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )
    return text + compact_json(message["tool_calls"]) if "tool_calls" in message else text
