"""Reads the events of a Chat Completions stream, in the dialects that servers really speak."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from relay.calls.call import ToolCall
from relay.models.chunks import Chunk, CutOff, Usage


@dataclass
class _Partial:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Any = None


@dataclass
class Deltas:
    finished: bool = False
    _calls: list[_Partial] = field(default_factory=list)
    _by_index: dict[Any, _Partial] = field(default_factory=dict)

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        for choice in (event.get("choices") or ())[:1]:
            # Reasoning comes in fields of its own, which are never read.
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or delta.get("refusal")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            if content:
                yield str(content)
            for piece in delta.get("tool_calls") or ():
                self._add(piece)
            self.finished = self.finished or bool(choice.get("finish_reason"))
            if choice.get("finish_reason") in ("length", "content_filter"):
                yield CutOff()
        if usage := event.get("usage"):
            yield Usage(
                int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            )

    def tool_calls(self) -> Iterator[ToolCall]:
        for call in self._calls:
            key = call.id or f"call_{uuid.uuid4().hex[:24]}"
            yield ToolCall(key, call.name, "".join(call.arguments), call.extra)

    def _add(self, piece: dict[str, Any]) -> None:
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
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
