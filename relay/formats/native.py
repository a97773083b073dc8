"""Calls through a provider's own tool calling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from relay.calls.call import Call, ToolCall
from relay.calls.parser.scanner import Scanner
from relay.conversation.messages import ModelMessage, Outcome
from relay.formats.call_format import CallFormat
from relay.formats.reply_builder import ReplyBuilder
from relay.manifest.catalog import Catalog
from relay.models.model import ChatMessage
from relay.prompt.prompts import Cue
from relay.prompt.tools import tool_name
from relay.text import compact_json, inert


class NativeFormat(CallFormat):
    def opening(self) -> list[ChatMessage]:
        return [ChatMessage(role="system", content=self.engine.prompts.native())]

    def tools(self) -> list[dict[str, Any]]:
        return [tool.for_openai() for tool in self.engine.tools(self.budget)]

    def reader(self, options: Mapping[str, Any], *, opens_think: bool) -> ReplyBuilder:
        # With no commands to look for, the scanner takes a `!` line for prose.
        scanner = Scanner(Catalog([]), self.engine.limits, thinking=opens_think)
        return ReplyBuilder(scanner, self.engine.tool_set, options)

    def reply(self, message: ModelMessage, position: int) -> ChatMessage:
        calls = (_tool_call(call, position, index) for index, call in enumerate(message.calls))
        return with_tool_calls(message, calls)

    def results(
        self, reply: ChatMessage, outcomes: Sequence[Outcome], cue: Cue
    ) -> list[ChatMessage]:
        texts = (o.text if o.status == "ok" else f"{o.status}: {o.text}" for o in outcomes)
        return [
            ChatMessage(role="tool", tool_call_id=call["id"], content=inert(text))
            for call, text in zip(reply["tool_calls"], texts, strict=True)
        ]


def with_tool_calls(message: ModelMessage, calls: Iterable[ToolCall]) -> ChatMessage:
    wire = [call.for_openai() for call in calls]
    reply = ChatMessage(role="assistant", content=message.text or None, tool_calls=wire)
    if message.provider_state:
        reply["provider_state"] = message.provider_state
    return reply


def _tool_call(call: Call, position: int, index: int) -> ToolCall:
    if not call.native:
        name = tool_name(call.plugin, call.command)
        return ToolCall(f"call{position % 1000:03}{index:02}", name, compact_json(call.arguments))
    # A server may refuse a history with arguments that are not JSON.
    return replace(call.native, arguments="{}") if call.error else call.native
