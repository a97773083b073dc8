"""A conversation as the chat messages that a model is sent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relay.assistant.old_results import left_out, shrunk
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
_BRIDGE = "I have the result."
_DROPPED_TURNS = "(The start of this conversation was left out to save room.)"


@dataclass(frozen=True)
class Transcriber:
    call_format: CallFormat
    guidance: Guidance

    def chat(
        self,
        opening: list[ChatMessage],
        messages: Sequence[Message],
        images: Mapping[str, dict[str, Any]],
    ) -> list[ChatMessage]:
        """`images` are content parts, by the id of their asset."""
        chat: list[ChatMessage] = opening[:1]
        for message in opening[1:]:
            _append(chat, message)
        start = len(chat)
        for _, message in self.rendered(messages, images):
            roles = chat[-1]["role"], message["role"]
            if len(chat) == start and roles[1] == "assistant" and roles[0] != "user":
                # A client's greeting must not come first, or be joined to the last example's call.
                chat.append(ChatMessage(role="user", content="Hello"))
            elif roles == ("tool", "user"):
                # Mistral refuses a user's message straight after a tool's.
                chat.append(ChatMessage(role="assistant", content=_BRIDGE))
            _append(chat, message)
        return chat

    def rendered(
        self, messages: Sequence[Message], images: Mapping[str, dict[str, Any]]
    ) -> Iterator[tuple[int, ChatMessage]]:
        """Each chat message, with the position of the message that gave rise to it."""
        cut, request = last_compaction(messages), ""
        kept = messages[cut.first :]
        replaced = {cut.first + position for position in retried(kept)}
        hidden = {cut.first + position for position in self.guidance.hidden(kept)}
        # A server refuses a client's tool call without its result, and the other way round.
        returned = {message.id for message in kept if isinstance(message, Returned)}
        handed: list[ToolCall] = []
        outcomes: list[Outcome] = []
        before: list[Outcome] = []
        reply, awaited = ChatMessage(role="assistant", content=""), 0
        for position, message in enumerate(kept, cut.first):
            made: list[ChatMessage] = []
            match message:
                case UserMessage():
                    request, outcomes = message.text, []
                    made = [self._user(message, images, first_kept=0 < position == cut.first)]
                case ModelMessage() if position not in replaced:
                    awaited, before, outcomes = len(message.calls), outcomes, []
                    request = "" if message.direct else request
                    handed = [] if awaited else [c for c in message.handed if c.id in returned]
                    reply = self._reply(message, position, handed)
                    made = [reply] if awaited or handed or message.text else []
                case Outcome():
                    shorter = shrunk if cut.shrunk else left_out
                    outcomes.append(shorter(message) if position < cut.results else message)
                    if len(outcomes) == awaited:
                        outcomes.sort(key=lambda outcome: outcome.index)
                        cue = self.guidance.cue(request, outcomes, before)
                        made = self.call_format.results(reply, outcomes, cue)
                        made += _images_of(outcomes, images)
                case Returned() if any(call.id == message.id for call in handed):
                    made = [ChatMessage(role="tool", tool_call_id=message.id, content=message.text)]
                case Resume():
                    text = _RETRY if message.retry else "Continue."
                    made = [ChatMessage(role="user", content=text)]
            yield from ((position, one) for one in made if position not in hidden)

    def _user(
        self, message: UserMessage, images: Mapping[str, dict[str, Any]], *, first_kept: bool
    ) -> ChatMessage:
        text = "\n".join([message.text, *(f"Attached: {file}" for file in message.attachments)])
        if trigger := message.trigger:
            allowed = [str(entry) for entry in trigger.allowed.entries]
            text = self.call_format.engine.prompts.routine(text, allowed, trigger.body)
        # A client's history has no times.
        if message.time:
            text = self.call_format.engine.prompts.user(
                text, message.time, message.zone, message.offered
            )
        text = f"{_DROPPED_TURNS}\n{text}" if first_kept else text
        parts = [*message.parts, *(images[f.id] for f in message.attachments if f.id in images)]
        return ChatMessage(role="user", content=[*_parts(text), *parts] if parts else text)

    def _reply(self, message: ModelMessage, position: int, handed: list[ToolCall]) -> ChatMessage:
        if message.calls:
            return self.call_format.reply(message, position)
        if handed:
            return with_tool_calls(message, handed)
        return ChatMessage(role="assistant", content=message.text)


def last_compaction(messages: Sequence[Message]) -> Compaction:
    return next((m for m in reversed(messages) if isinstance(m, Compaction)), Compaction(0, 0))


def _images_of(
    outcomes: Sequence[Outcome], images: Mapping[str, dict[str, Any]]
) -> list[ChatMessage]:
    """In a user's message, since few servers take an image in a tool's."""
    labels = [label for outcome in outcomes for label in outcome.assets if label.id in images]
    parts = [part for label in labels for part in (*_parts(f"{label}:"), images[label.id])]
    return [ChatMessage(role="user", content=parts)] if parts else []


def _append(chat: list[ChatMessage], message: ChatMessage) -> None:
    """Some chat templates insist that the roles alternate."""
    last = chat[-1]
    if last["role"] != message["role"] or len(last) > 2 or len(message) > 2:
        chat.append(message)
    elif isinstance(last["content"], str) and isinstance(message["content"], str):
        chat[-1] = {**last, "content": f"{last['content']}\n\n{message['content']}"}
    else:
        chat[-1] = {**last, "content": [*_parts(last["content"]), *_parts(message["content"])]}


def _parts(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
