"""Reads the events of a Chat Completions stream, in the dialects that servers really speak."""

import math
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from relay.calls.call import ToolCall
from relay.models.chunks import Activity, Chunk, CutOff, ProviderState, Reasoning, Usage
from relay.models.clients.endings import Ending, ending_of
from relay.text import value_text


@dataclass
class _Partial:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Any = None


@dataclass
class Deltas:
    details: bool = False
    ending: Ending | None = None
    reason: str | None = None
    """The server's own word for the ending."""
    error: Any = None
    wrote_text: bool = False
    _calls: list[_Partial] = field(default_factory=list)
    _by_index: dict[Any, _Partial] = field(default_factory=dict)
    _reasoning_content: list[str] = field(default_factory=list)
    _reasoning_details: list[dict[str, Any]] = field(default_factory=list)

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        choice: dict[str, Any] = next(iter(event.get("choices") or ()), {})
        self.error = event.get("error") or choice.get("error")
        if self.error:
            return
        delta = choice.get("delta") or choice.get("message") or {}
        is_plain = len(delta) == 1 and type(delta.get("content")) is str
        if self.details and not is_plain:
            yield from self._reasoning(delta)
        if text := _text_in(delta.get("content") or delta.get("refusal")):
            self.wrote_text = True
            yield text
        for piece in delta.get("tool_calls") or ():
            size = self._add(piece)
            if self.details:
                yield Activity(size)
        # A later `stop` does not mend a reply that has broken off.
        if (reason := choice.get("finish_reason")) and self.ending in (None, "clean"):
            self.reason = str(reason)
            self.ending = ending_of(reason, choice.get("native_finish_reason"))
            if self.ending == "cut":
                yield CutOff()
        if usage := event.get("usage"):
            yield self._usage(usage)

    def state(self, author: str) -> Iterator[ProviderState]:
        """What has to go back with the tool calls."""
        if not (self.details and self._calls):
            return
        state: dict[str, Any] = {"author": author}
        if self._reasoning_content:
            state["reasoning_content"] = "".join(self._reasoning_content)
        if self._reasoning_details:
            state["reasoning_details"] = self._reasoning_details
        yield ProviderState(state)

    def tool_calls(self) -> Iterator[ToolCall]:
        for call in self._calls:
            key = call.id or f"call_{uuid.uuid4().hex[:24]}"
            yield ToolCall(key, call.name, "".join(call.arguments), call.extra)

    def _add(self, piece: dict[str, Any]) -> int:
        """Returns how many characters the piece adds."""
        function, index, key = piece.get("function") or {}, piece.get("index"), piece.get("id")
        call = self._by_index.get(index)
        # Some servers give no index, or the same one throughout. A new id or name starts a call.
        is_new = (
            key != call.id if call and key and call.id else index is None and function.get("name")
        )
        if call is None or is_new:
            call = self._by_index[index] = _Partial()
            self._calls.append(call)
        call.id, call.name = key or call.id, function.get("name") or call.name
        call.extra = piece.get("extra_content") or call.extra
        arguments = function.get("arguments") or ""
        call.arguments.append(value_text(arguments))
        return len(call.arguments[-1]) + len(function.get("name") or "")

    def _reasoning(self, delta: dict[str, Any]) -> Iterator[Chunk]:
        if isinstance(content := delta.get("reasoning_content"), str):
            self._reasoning_content.append(content)
        details = [one for one in delta.get("reasoning_details") or () if isinstance(one, dict)]
        for detail in details:
            self._add_reasoning_detail(detail)
        # A server may send the same words in several of these fields.
        text = content or delta.get("reasoning") or _thinking_in(delta.get("content"))
        text = text or "".join(one.get("text") or one.get("summary") or "" for one in details)
        if text and isinstance(text, str):
            yield Reasoning(text)
        elif details:
            yield Activity(sum(len(str(one.get("data") or "")) for one in details))

    def _add_reasoning_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams a block in pieces, and its signature holds only for the whole."""
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(
            detail.get("type", "")
        )
        is_same_block = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if name and is_same_block and not last.get("signature"):
            whole = (last.get(name) or "") + (detail.get(name) or "")
            last.update({key: value for key, value in detail.items() if value}, **{name: whole})
        else:
            self._reasoning_details.append(dict(detail))

    def _usage(self, usage: dict[str, Any]) -> Usage:
        prompt = int(usage.get("prompt_tokens") or 0)
        completion = int(usage.get("completion_tokens") or 0)
        if not self.details:
            return Usage(prompt, completion)
        cached = (
            (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            or usage.get("prompt_cache_hit_tokens")  # DeepSeek
            or usage.get("cached_tokens")  # Kimi, Together
        )
        cost = usage.get("cost")
        cost = float(cost) if isinstance(cost, int | float) and math.isfinite(cost) else None
        return Usage(prompt, completion, int(cached or 0), cost)


def _text_in(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return str(content or "")


def _thinking_in(content: Any) -> str:
    """Mistral's reasoning is a part of the content."""
    parts = content if isinstance(content, list) else ()
    return "".join(_text_in(part.get("thinking")) for part in parts)
