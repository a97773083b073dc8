"""Takes calls in a trained form out of a streamed reply, ahead of the scanner."""

import re
from dataclasses import replace

from relay.calls.call import Call
from relay.calls.parser.scanner import END_THINK, Scanner, split_partial
from relay.formats.trained_forms import CALL_KEYS, json_calls, marked_calls
from relay.prompt.tools import ToolSet

UNFINISHED = "The reply reached its token limit inside this call."
_MARKS = ("<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>")
_STOPS = re.compile(f"({'|'.join(map(re.escape, (*_MARKS, END_THINK)))})")
# Within a sentence, a mark may only be mentioned. What follows it tells.
_CALL_FOLLOWS = re.compile(r"\s*+(?:[{\[<!]|[\w.-]++\s*+[{\[<>])")
_LOOKAHEAD = 100
_JSON_START = re.compile(r'\s*+(?:```(?:json)?\s*+)?(?:\[\s*+)?\{\s*+"([^"]{0,40})"')
_JSON_UNDECIDED = re.compile(r'\s*+(?:`{1,3}[json]{0,4}\s*+)?(?:\[\s*+)?(?:\{\s*+(?:"[^"]*+)?)?')


class TrainedScanner:
    def __init__(self, scanner: Scanner, tool_set: ToolSet, *, json_is_answer: bool) -> None:
        self._scanner, self._tool_set = scanner, tool_set
        self._carry, self._held = "", list[str]()
        self._is_marked, self._may_be_json = False, not json_is_answer
        self._line_is_blank, self._backticks = True, 0

    def feed(self, text: str, *, is_last: bool = False) -> str:
        """Returns the prose that is now safe to show."""
        if self._held:
            self._held.append(text)
            return ""
        text, carry = self._carry + text, ""
        if not is_last:
            text, carry = split_partial(text, *_MARKS, END_THINK)
        shown, at = list[str](), 0
        for piece in _STOPS.split(text):
            ahead = text[at : at + _LOOKAHEAD] if self._scanner.in_prose else ""
            if ahead and self._must_wait(piece, ahead) and not is_last:
                break
            if ahead and self._begins_call(piece, ahead):
                self._held, self._is_marked = [text[at:], carry], piece in _MARKS
                return "".join(shown)
            shown.append(self._pass_on(piece))
            at += len(piece)
        self._carry = text[at:] + carry
        return "".join(shown)

    def finish(self, *, cut_off: bool) -> tuple[str, list[Call]]:
        """The rest of the prose, and the calls that follow the scanner's."""
        shown, held = self.feed("", is_last=True), "".join(self._held)
        calls = (marked_calls if self._is_marked else json_calls)(held, self._tool_set)
        if not calls:
            shown += self._scanner.feed(held)
        elif cut_off:
            calls[-1] = replace(calls[-1], error=UNFINISHED)
        return shown + self._scanner.finish(cut_off=cut_off and not calls), calls

    def _must_wait(self, piece: str, ahead: str) -> bool:
        if len(ahead) == _LOOKAHEAD:
            return False
        if piece in _MARKS:
            return not self._line_is_blank and not _CALL_FOLLOWS.match(ahead, len(piece))
        return self._may_be_json and bool(_JSON_UNDECIDED.fullmatch(ahead))

    def _begins_call(self, piece: str, ahead: str) -> bool:
        if piece in _MARKS:
            is_quoted = self._backticks % 2
            return not is_quoted and bool(
                self._line_is_blank or _CALL_FOLLOWS.match(ahead, len(piece))
            )
        key = _JSON_START.match(ahead) if self._may_be_json else None
        return key is not None and key[1] in CALL_KEYS

    def _pass_on(self, text: str) -> str:
        _, line_break, line = text.rpartition("\n")
        if line_break or text == END_THINK:
            self._line_is_blank, self._backticks = True, 0
        if text != END_THINK:
            self._line_is_blank = self._line_is_blank and not line.strip()
            self._backticks += len(re.findall("`+", line))
        shown = self._scanner.feed(text)
        self._may_be_json = self._may_be_json and not shown and not self._scanner.calls
        return shown
