"""A conversation as the chat messages that a model is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from relay.calls.call import ToolCall
from relay.conversation.messages import (
    Compaction,
    Message,
    ModelMessage,
    Outcome,
    Resume,
    Returned,
    UserMessage,
)
from relay.conversation.turn import retried
from relay.formats.call_format import CallFormat
from relay.formats.native import with_tool_calls
from relay.models.model import ChatMessage
from relay.small_models.guidance import Guidance

_RETRY = "Try again, and use a plugin if one fits."
_DROPPED_RESULT = "(Left out to save room.)"
_DROPPED_TURNS = "(The start of this conversation was left out to save room.)"


@dataclass(frozen=True)
class Transcriber:
    call_format: CallFormat
    guidance: Guidance

    def chat(
        self, opening: Sequence[ChatMessage], messages: Sequence[Message]
    ) -> list[ChatMessage]:
        chat = list(opening)
        for _, message in self.rendered(messages):
            if len(chat) == len(opening) and chat[-1]["role"] == message["role"] == "assistant":
                # A client's greeting must not be joined to the last example's call.
                chat.append(ChatMessage(role="user", content="Hello"))
            last = chat[-1]
            # Some chat templates insist that the roles alternate.
            if last["role"] == message["role"] and _is_plain(last) and _is_plain(message):
                chat[-1] = ChatMessage(
                    role=last["role"], content=f"{last['content']}\n\n{message['content']}"
                )
            else:
                chat.append(message)
        return chat

    def rendered(self, messages: Sequence[Message]) -> Iterator[tuple[int, ChatMessage]]:
        """Each chat message, with the position of the message that gave rise to it."""
        cut, replaced = last_compaction(messages), retried(messages)
        hidden, progress = self.guidance.hidden(messages), self.guidance.progress(None)
        # A server refuses a client's tool call without its result, and the other way round.
        returned = {message.id for message in messages if isinstance(message, Returned)}
        handed: list[ToolCall] = []
        outcomes: list[Outcome] = []
        reply, awaited = ChatMessage(role="assistant", content=""), 0
        for position, message in enumerate(messages[cut.first :], cut.first):
            made: list[ChatMessage] = []
            match message:
                case UserMessage():
                    progress = self.guidance.progress(message.text)
                    made = [self._user(message, first_kept=0 < position == cut.first)]
                case ModelMessage() if position not in replaced:
                    awaited, outcomes = len(message.calls), []
                    progress = self.guidance.progress(None) if message.direct else progress
                    handed = [] if awaited else [c for c in message.handed if c.id in returned]
                    reply = self._reply(message, position, handed)
                    made = [reply] if awaited or handed or message.text else []
                case Outcome():
                    dropped = position < cut.results
                    outcomes.append(replace(message, text=_DROPPED_RESULT) if dropped else message)
                    if len(outcomes) == awaited:
                        outcomes.sort(key=lambda outcome: outcome.index)
                        made = self.call_format.results(reply, outcomes, progress.after(outcomes))
                case Returned() if any(call.id == message.id for call in handed):
                    made = [ChatMessage(role="tool", tool_call_id=message.id, content=message.text)]
                case Resume():
                    text = _RETRY if message.retry else "Continue."
                    made = [ChatMessage(role="user", content=text)]
            yield from ((position, one) for one in made if position not in hidden)

    def _user(self, message: UserMessage, *, first_kept: bool) -> ChatMessage:
        text = "\n".join([message.text, *(f"Attached: {file}" for file in message.attachments)])
        # A client's history has no times.
        if message.time:
            text = self.guidance.user_text(text, message.time, message.zone, message.offered)
        text = f"{_DROPPED_TURNS}\n{text}" if first_kept else text
        parts = [{"type": "text", "text": text}, *message.parts]
        return ChatMessage(role="user", content=parts if message.parts else text)

    def _reply(self, message: ModelMessage, position: int, handed: list[ToolCall]) -> ChatMessage:
        if message.calls:
            return self.call_format.reply(message, position)
        if handed:
            return with_tool_calls(message.text, handed)
        return ChatMessage(role="assistant", content=message.text)


def last_compaction(messages: Sequence[Message]) -> Compaction:
    return next((m for m in reversed(messages) if isinstance(m, Compaction)), Compaction(0, 0))


def _is_plain(message: ChatMessage) -> bool:
    return isinstance(message["content"], str) and len(message) == 2
