"""A conversation as the chat messages that a model is sent, kept within its context window."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from relay.core.messages import Compaction, Message, ModelMessage, Outcome, Resume, UserMessage
from relay.core.prompt import ChatMessage, Prompts
from relay.core.turn import retried

_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|\s+|.", re.DOTALL)
_PER_MESSAGE = 6
_RETRY = "Try again, and use a plugin if one fits."
_DROPPED_RESULT = "(Left out to save room.)"
_DROPPED_TURNS = "(The start of this conversation was left out to save room.)"


def transcript(
    opening: Sequence[ChatMessage], messages: Sequence[Message], prompts: Prompts
) -> list[ChatMessage]:
    # Some chat templates insist that the roles alternate.
    chat = [*opening, *(message for _, message in _rendered(messages, prompts))]
    return [
        ChatMessage(role=role, content="\n\n".join(message["content"] for message in run))
        for role, run in groupby(chat, key=lambda message: message["role"])
    ]


def tokens(chat: Sequence[ChatMessage]) -> int:
    """An estimate that errs high, as the model's own tokenizer is rarely to be had."""
    total = 0
    for message in chat:
        text = message["content"]
        extra_bytes = len(text.encode(errors="replace")) - len(text)
        total += _PER_MESSAGE + _TOKEN.subn("", text)[1] + extra_bytes // 2
    return total


def fits(chat: Sequence[ChatMessage], room: int) -> bool:
    # No character is more than three tokens, so a short chat needs no count.
    ceiling = sum(3 * len(message["content"]) + _PER_MESSAGE for message in chat)
    return ceiling <= room or tokens(chat) <= room


def compaction(messages: Sequence[Message], prompts: Prompts, room: int) -> Compaction | None:
    """Drop the oldest turns, then this turn's older results. None if nothing more can go.

    It aims for half the room, because each compaction costs the model its cached prefix.
    """
    current = _last_compaction(messages)
    kept, first = 0, None
    for position, message in reversed(list(_rendered(messages, prompts))):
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


def _last_compaction(messages: Sequence[Message]) -> Compaction:
    return next((m for m in reversed(messages) if isinstance(m, Compaction)), Compaction(0, 0))


def _rendered(messages: Sequence[Message], prompts: Prompts) -> Iterator[tuple[int, ChatMessage]]:
    cut, replaced = _last_compaction(messages), retried(messages)
    question, awaited = "", 0
    outcomes: list[Outcome] = []
    for position, message in enumerate(messages[cut.first :], cut.first):
        match message:
            case UserMessage():
                assert message.time
                question = message.text
                text = "\n".join([question, *(f"Attached: {a}" for a in message.attachments)])
                text = prompts.user(text, message.time, message.zone, message.offered)
                if position and position == cut.first:
                    text = f"{_DROPPED_TURNS}\n{text}"
                yield position, ChatMessage(role="user", content=text)
            case ModelMessage() if position not in replaced:
                awaited, outcomes = len(message.calls), []
                question = "" if message.direct else question
                lines = [message.text, *(call.text or str(call) for call in message.calls)]
                if text := "\n".join(filter(None, lines)):
                    yield position, ChatMessage(role="assistant", content=text)
            case Outcome():
                dropped = position < cut.results
                outcomes.append(replace(message, text=_DROPPED_RESULT) if dropped else message)
                if len(outcomes) == awaited:
                    results = (o.result for o in sorted(outcomes, key=lambda o: o.index))
                    text = prompts.results(results, question)
                    yield position, ChatMessage(role="user", content=text)
            case Resume():
                yield (
                    position,
                    ChatMessage(role="user", content=_RETRY if message.retry else "Continue."),
                )
