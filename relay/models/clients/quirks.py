"""What one Chat Completions server needs or refuses, as learned from its refusals."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from relay.models.clients.endpoint import ModelEndpoint
from relay.models.clients.history import MISTRAL_ID, USUAL_ID, history_for
from relay.models.model import ChatMessage

REASONING_FIELDS = ("reasoning_content", "reasoning_details")
# The first that matches a refusal names its quirk.
_COMPLAINTS = {
    "short ids": r"tool.call.ids?\b.{0,120}(?:length of 9|length 9)",
    "reasoning everywhere": r"reasoning_content.{0,60}(?:passed back|is missing)"
    r"|missing .?reasoning_content",
    "signatures everywhere": r"missing a .?thought_signature",
    "max_completion_tokens": r"use .{0,3}max_completion_tokens",
    "no stream_options": r"stream_options|include_usage",
    "no cache_control": r"cache_control",
    "no reasoning_content": r"reasoning_content",
    "no extra_content": r"extra_content",
}
# Google documents this value for calls that Gemini did not write.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Quirks:
    def __init__(self, endpoint: ModelEndpoint) -> None:
        self._endpoint = endpoint
        self._known: set[str] = set()

    def learn(self, refusal: object) -> None:
        said = str(refusal)
        for quirk, complaint in _COMPLAINTS.items():
            if re.search(complaint, said, re.I):
                self._known.add(quirk)
                return

    def body(self, messages: Sequence[ChatMessage], options: Mapping[str, Any]) -> dict[str, Any]:
        body = dict(options)
        if "no stream_options" in self._known or not body.get("stream_options", True):
            body.pop("stream_options", None)
        else:
            body.setdefault("stream_options", {"include_usage": True})
        # This is OpenRouter's name for Claude, which caches only when it is asked to.
        if self._endpoint.model.startswith("anthropic/") and "no cache_control" not in self._known:
            body.setdefault("cache_control", {"type": "ephemeral"})
        if "max_completion_tokens" in self._known and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        id_form = MISTRAL_ID if "short ids" in self._known else USUAL_ID
        body["messages"] = history_for(self._endpoint.author, messages, id_form)
        for message in body["messages"]:
            if message["role"] == "assistant":
                self._adjust(message)
        return body

    def _adjust(self, reply: dict[str, Any]) -> None:
        state, calls = reply.pop("provider_state", {}), reply.get("tool_calls") or []
        reply.update({name: state[name] for name in REASONING_FIELDS if name in state})
        if "reasoning everywhere" in self._known:
            # DeepSeek wants it even on replies that it did not write, and not empty.
            reply["reasoning_content"] = reply.get("reasoning_content") or " "
        elif "no reasoning_content" in self._known:
            reply.pop("reasoning_content", None)
        if "signatures everywhere" in self._known:
            if calls and "reasoning_details" not in reply:
                calls[0].setdefault("extra_content", _UNSIGNED)
        elif "no extra_content" in self._known:
            for call in calls:
                call.pop("extra_content", None)
