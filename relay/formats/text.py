"""Calls as `!plugin command name=value` lines, which any model can write."""

from collections.abc import Mapping, Sequence
from typing import Any

from relay.conversation.messages import ModelMessage, Outcome
from relay.formats.call_format import CallFormat
from relay.formats.reply_builder import ReplyBuilder
from relay.models.model import ChatMessage
from relay.prompt.prompts import Cue


class TextFormat(CallFormat):
    def opening(self) -> list[ChatMessage]:
        return [
            ChatMessage(
                role="system", content=self.engine.prompts.system(self.budget, sampled=True)
            )
        ]

    def reader(self, options: Mapping[str, Any], *, opens_think: bool) -> ReplyBuilder:
        scanner = self.engine.scanner(opens_think=opens_think)
        return ReplyBuilder(scanner, self.engine.tool_set, options)

    def reply(self, message: ModelMessage, position: int) -> ChatMessage:
        lines = [message.text, *(call.text or str(call) for call in message.calls)]
        return ChatMessage(role="assistant", content="\n".join(filter(None, lines)))

    def results(
        self, reply: ChatMessage, outcomes: Sequence[Outcome], cue: Cue
    ) -> list[ChatMessage]:
        text = self.engine.prompts.results((outcome.result for outcome in outcomes), cue)
        return [ChatMessage(role="user", content=text)]
