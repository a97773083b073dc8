"""Adds up a model's chunks to a reply with its calls."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from relay.calls.call import ToolCall
from relay.calls.parser.scanner import Scanner
from relay.conversation.messages import ModelMessage
from relay.limits import Limits
from relay.models.chunks import Chunk, CutOff, Usage
from relay.prompt.tools import ToolSet
from relay.text import encodable


@dataclass
class ReplyBuilder:
    scanner: Scanner
    tool_set: ToolSet
    limits: Limits
    client_tools: Collection[str]
    """Calls to these are not the relay's to run."""
    prose: list[str] = field(default_factory=list)
    usage: Usage | None = None
    _tool_calls: list[ToolCall] = field(default_factory=list)
    _cut_off: bool = False

    def feed(self, chunk: Chunk) -> str:
        """Returns the prose that can now be shown."""
        match chunk:
            case str():
                self.prose.append(self.scanner.feed(encodable(chunk)))
                return self.prose[-1]
            case ToolCall():
                self._tool_calls.append(chunk)
            case Usage():
                self.usage = chunk
            case CutOff():
                self._cut_off = True
        return ""

    def shown(self) -> list[ModelMessage]:
        """What is kept of a reply that broke off: its prose. None of its calls runs."""
        return [ModelMessage("".join(self.prose), cut_off=True)] if any(self.prose) else []

    def finish(self) -> tuple[str, ModelMessage]:
        """The rest of the prose, and the whole reply."""
        rest, calls = self.scanner.finish(cut_off=self._cut_off), list(self.scanner.calls)
        # The last tool call of a cut-off reply may parse, and still lack its end.
        unfinished = self._tool_calls[-1] if self._cut_off and self._tool_calls else None
        handed = [
            t for t in self._tool_calls if t.name in self.client_tools and t is not unfinished
        ]
        for native in (t for t in self._tool_calls if t.name not in self.client_tools):
            call = replace(self.tool_set.call(native.name, native.arguments), native=native)
            if native is unfinished:
                call = replace(call, error="The reply reached its token limit inside this call.")
            elif len(calls) >= self.limits.calls:
                call = replace(
                    call, error=f"A reply may hold {self.limits.calls} calls (limit `calls`)."
                )
            calls.append(call)
        return rest, ModelMessage(
            "".join(self.prose) + rest, tuple(calls), self._cut_off, handed=tuple(handed)
        )
