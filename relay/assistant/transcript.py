"""A conversation as the chat messages that a model is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from relay.calls.call import Call, ToolCall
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
from relay.models.model import ChatMessage
from relay.prompt.prompts import Prompts
from relay.prompt.tools import tool_name
from relay.small_models.guesses import outgrown
from relay.small_models.progress import Cue, RequestProgress
from relay.text import compact_json, inert

_RETRY = "Try again, and use a plugin if one fits."
_DROPPED_RESULT = "(Left out to save room.)"
_DROPPED_TURNS = "(The start of this conversation was left out to save room.)"


@dataclass(frozen=True)
class Transcriber:
    prompts: Prompts
    native: bool
    """Calls are written as tool calls, not as `!` lines."""
    small: bool
    """The model is led through a request of several parts."""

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
        hidden = outgrown(messages) if self.small else ()
        progress, awaited = RequestProgress([]), 0
        # A server refuses a client's tool call without its result, and the other way round.
        returned = {message.id for message in messages if isinstance(message, Returned)}
        tool_calls: list[ToolCall] = []
        outcomes: list[Outcome] = []
        for position, message in enumerate(messages[cut.first :], cut.first):
            made: list[ChatMessage] = []
            match message:
                case UserMessage():
                    parts = self.prompts.parts_of(message.text) if self.small else [message.text]
                    progress = RequestProgress(parts, splits=self.small)
                    made = [self._user(message, first_kept=0 < position == cut.first)]
                case ModelMessage() if position not in replaced:
                    awaited, outcomes = len(message.calls), []
                    progress = RequestProgress([]) if message.direct else progress
                    tool_calls = self._tool_calls(message, position, returned)
                    made = _assistant(message, tool_calls)
                case Outcome():
                    dropped = position < cut.results
                    outcomes.append(replace(message, text=_DROPPED_RESULT) if dropped else message)
                    if len(outcomes) == awaited:
                        outcomes.sort(key=lambda o: o.index)
                        cue = progress.after(outcomes, sum(map(self._ends_a_part, outcomes)))
                        made = self._results(outcomes, tool_calls, cue)
                case Returned() if any(call.id == message.id for call in tool_calls):
                    made = [ChatMessage(role="tool", tool_call_id=message.id, content=message.text)]
                case Resume():
                    made = [
                        ChatMessage(role="user", content=_RETRY if message.retry else "Continue.")
                    ]
            yield from ((position, one) for one in made if position not in hidden)

    def _user(self, message: UserMessage, *, first_kept: bool) -> ChatMessage:
        text = "\n".join([message.text, *(f"Attached: {file}" for file in message.attachments)])
        # A client's history has no times.
        if message.time:
            text = self.prompts.user(
                text, message.time, message.zone, message.offered, small=self.small
            )
        text = f"{_DROPPED_TURNS}\n{text}" if first_kept else text
        parts = [{"type": "text", "text": text}, *message.parts]
        return ChatMessage(role="user", content=parts if message.parts else text)

    def _ends_a_part(self, outcome: Outcome) -> bool:
        return outcome.status == "ok" and not self.prompts.advice(outcome.call)

    def _tool_calls(
        self, message: ModelMessage, position: int, returned: set[str]
    ) -> list[ToolCall]:
        def made_up(call: Call, index: int) -> ToolCall:
            name = tool_name(call.plugin, call.command)
            return ToolCall(
                f"call{position % 1000:03}{index:02}", name, compact_json(call.arguments)
            )

        if not message.calls:
            return [call for call in message.handed if call.id in returned]
        if not self.native:
            return []
        # A server may refuse a history with arguments that are not JSON.
        return [
            made_up(call, index)
            if not call.native
            else replace(call.native, arguments="{}")
            if call.error
            else call.native
            for index, call in enumerate(message.calls)
        ]

    def _results(
        self, outcomes: list[Outcome], tool_calls: list[ToolCall], cue: Cue
    ) -> list[ChatMessage]:
        if not tool_calls:
            text = self.prompts.results((outcome.result for outcome in outcomes), cue)
            return [ChatMessage(role="user", content=text)]
        texts = (o.text if o.status == "ok" else f"{o.status}: {o.text}" for o in outcomes)
        pairs = zip(tool_calls, texts, strict=True)
        return [
            ChatMessage(role="tool", tool_call_id=c.id, content=inert(text)) for c, text in pairs
        ]


def last_compaction(messages: Sequence[Message]) -> Compaction:
    return next((m for m in reversed(messages) if isinstance(m, Compaction)), Compaction(0, 0))


def _assistant(message: ModelMessage, tool_calls: list[ToolCall]) -> list[ChatMessage]:
    if tool_calls:
        wire = [call.for_openai() for call in tool_calls]
        return [ChatMessage(role="assistant", content=message.text or None, tool_calls=wire)]
    text = "\n".join(
        filter(None, [message.text, *(call.text or str(call) for call in message.calls)])
    )
    return [ChatMessage(role="assistant", content=text)] if text else []


def _is_plain(message: ChatMessage) -> bool:
    return isinstance(message["content"], str) and len(message) == 2
