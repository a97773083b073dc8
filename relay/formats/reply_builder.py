"""Adds up a model's chunks to a reply with its calls."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from relay.calls.call import Call, ToolCall
from relay.calls.parser.scanner import Scanner, beyond_limit
from relay.conversation.messages import ModelMessage
from relay.formats.trained_scanner import UNFINISHED, TrainedScanner
from relay.models.chunks import Chunk, CutOff, ProviderState, Reasoning, RefusedCall, Usage
from relay.prompt.tools import ToolSet
from relay.text import encodable

_MARGIN = 100


@dataclass
class ReplyBuilder:
    scanner: Scanner
    tool_set: ToolSet
    options: Mapping[str, Any]
    """Those that the caller gave. A call to one of their `tools` is not the relay's to run."""
    usage: Usage | None = None

    def __post_init__(self) -> None:
        wants_json = "response_format" in self.options
        self._text = TrainedScanner(self.scanner, self.tool_set, json_is_answer=wants_json)
        self._prose: list[str] = []
        self._tool_calls: list[ToolCall] = []
        self._refused: list[Call] = []
        self._state: dict[str, Any] | None = None
        self._cut_off = False
        self.size = 0
        """The characters of its text and its tool calls."""
        self.lead = ""
        """The white space before the text. The scanner drops that, and `_tail` after the text."""
        self._tail: str | None = None

    def work_for(self, chunk: Chunk) -> int:
        """How many characters `feed` may have to read."""
        if not isinstance(chunk, str):
            return 0
        return len(chunk) + (self.scanner.held if "\n" in chunk else 0)

    def feed(self, chunk: Chunk) -> str:
        """Returns the prose that can now be shown."""
        match chunk:
            case str():
                self.size += len(chunk)
                self._note_margins(chunk)
                self._prose.append(self._text.feed(encodable(chunk)))
                return self._prose[-1]
            case ToolCall():
                self.size += len(chunk.arguments)
                self._tool_calls.append(chunk)
            case Usage():
                self.usage = chunk
            case CutOff():
                self._cut_off = True
            case Reasoning(text):
                self.scanner.reasoning.append(encodable(text))
            case ProviderState(data):
                self._state = data
            case RefusedCall(reason, text):
                self._refused.append(Call("", "", error=reason, text=text))
        return ""

    def shown(self) -> ModelMessage | None:
        """What is kept of a reply that broke off: its prose. None of its calls runs."""
        text = "".join(self._prose)
        return ModelMessage(text, cut_off=True, tail=self._tail or "") if text else None

    def finish(self) -> tuple[str, ModelMessage]:
        """The rest of the prose, and the whole reply."""
        rest, trained = self._text.finish(cut_off=self._cut_off)
        further = [*trained, *self._refused]
        theirs = {tool["function"]["name"] for tool in self.options.get("tools", ())}
        # The last tool call of a cut-off reply may parse, and still lack its end.
        unfinished = self._tool_calls[-1] if self._cut_off and self._tool_calls else None
        handed = [t for t in self._tool_calls if t.name in theirs and t is not unfinished]
        for native in (t for t in self._tool_calls if t.name not in theirs):
            call = self.tool_set.call_in_any_spelling(native.name, native.arguments)
            error = UNFINISHED if native is unfinished else call.error
            further.append(replace(call, native=native, error=error))
        return rest, ModelMessage(
            "".join([*self._prose, rest]),
            self._limited(further),
            self._cut_off,
            handed=tuple(handed),
            reasoning="".join(self.scanner.reasoning).strip(),
            provider_state=self._state if self._tool_calls else None,
            tail=(self._tail or "") if self._cut_off else "",
        )

    def _note_margins(self, chunk: str) -> None:
        if self._tail is None:
            self.lead = (self.lead + chunk[: len(chunk) - len(chunk.lstrip())])[-_MARGIN:]
        if chunk.strip():
            self._tail = chunk[len(chunk.rstrip()) :][-_MARGIN:]
        elif self._tail is not None:
            self._tail = (self._tail + chunk)[-_MARGIN:]

    def _limited(self, further: list[Call]) -> tuple[Call, ...]:
        """The first call beyond the limit stands for the rest, but each id needs its own answer."""
        most, calls = self.tool_set.limits.calls, [*self.scanner.calls, *further]
        excess = len(self.scanner.calls[:most]) + self.scanner.excess + len(further) - most
        answered = [*calls[most : most + 1], *(call for call in calls[most + 1 :] if call.native)]
        return (*calls[:most], *(beyond_limit(call, most, excess) for call in answered))
