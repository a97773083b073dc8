"""Divides a model's output into prose and calls, the same way however it is split."""

import re
from collections.abc import Callable
from dataclasses import replace

from relay.calls.call import Call
from relay.calls.parser.command_name import unknown_command
from relay.calls.parser.line import LEAD, OpenCall
from relay.limits import Limits
from relay.manifest.catalog import Catalog
from relay.names import fold
from relay.text import clipped

THINK, END_THINK = "<think>", "</think>"
# Calls beyond the limit are read only to count them, and a model may never stop writing them.
MOST_COUNTED = 500

# Short pieces keep the slicing below linear in time.
_PIECE = re.compile(r"[^\n]{1,4096}\n?|\n")
_LONGEST_LEAD = 200
_LONGEST_TAG = 16
_UNDECIDED = re.compile(rf"(?:[^\S\n]|[\ufeff\d.)*+•`~-]){{0,{_LONGEST_LEAD}}}")
_ONE_WORD = re.compile(r'[ \t]*+(?:\{ ?"?)?[$@]?[\w.-]*+"?')
_LABEL = re.compile(r'[ \t]*+(?:([$@]?[\w.-]++)=|\{ ?"([$@]?[\w.-]++)":)')
_FENCE = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)")
_OPEN_THINK = re.compile(rf"(?<!`){THINK}")


class Scanner:
    """`feed` and `finish` return the prose that is now safe to show."""

    def __init__(self, catalog: Catalog, limits: Limits, *, thinking: bool = False) -> None:
        self.calls: list[Call] = []
        self.excess = 0
        """How many calls were beyond the limit. The first of them stands for all in `calls`."""
        self.reasoning: list[str] = []
        self.stopped = False
        """Other text came after the calls: the model is inventing their results."""
        self._catalog, self._limits = catalog, limits
        self._state: Callable[[str], str] = self._in_reasoning if thinking else self._at_line_start
        self._carry = ""  # Too short to judge: a line's start, or what may be part of a tag.
        self._line: list[str] = []
        self._size = 0
        self._open: OpenCall | None = None
        self._lost_end = False
        self._fence: str | None = None
        self._fenced: list[Call] | None = None  # A list while the last fence has only calls.
        self._withheld: list[str] = []  # Prose only if more prose follows it.
        self._shown: list[str] = []
        self._spoke = False

    @property
    def in_value(self) -> bool:
        return self._open is not None

    @property
    def held(self) -> int:
        """The characters of the call that is being written. They are read when a line ends."""
        return self._size

    @property
    def in_prose(self) -> bool:
        """Not within reasoning, a fence or a call."""
        is_open = self._state in (self._at_line_start, self._in_prose)
        return is_open and not (self._open or self._fence or self.stopped)

    def feed(self, chunk: str) -> str:
        for piece in _PIECE.findall(chunk):
            while piece and not self.stopped:
                piece, self._carry = self._carry + piece, ""
                piece = self._state(piece)
            if self.stopped:
                break
        return self._drain()

    def finish(self, *, cut_off: bool = False) -> str:
        """End the reply. If it was `cut_off`, a call on its last line does not run."""
        held = "".join(self._line)
        if cut_off and not self.stopped and (call := self._open or self._call_at(held)):
            self._add(call, call.refused("The reply reached its token limit inside this call."))
            self._open, self._line, self._state = None, [], self._at_line_start
        self._shown = [self.feed("\n")]
        if self._open and not self.stopped:
            self._read(self._open, None)
        if self._fenced and not cut_off and not self.stopped:
            self._run_fence()
        self._release()
        return self._drain()

    def _at_line_start(self, text: str) -> str:
        if not self._open and _UNDECIDED.fullmatch(text):
            self._carry = text
            return ""
        head = text[: _LONGEST_LEAD + 1]
        if self.calls and not self._open and not self._fence:
            if len(text) <= _LONGEST_LEAD and _ONE_WORD.fullmatch(text):
                self._carry = text
                return ""
            self._refuse_if_continued(head)
        special = self._open or LEAD.match(head) or _FENCE.match(head)
        self._state = self._in_held_line if special else self._in_prose
        return text

    def _refuse_if_continued(self, line: str) -> None:
        """Text after a call is dropped. If it is that call's arguments, the call is invalid."""
        call, label = self.calls[-1], _LABEL.match(line)
        entry = self._catalog.get(call.plugin, call.command)
        if label and entry and not call.error and self._fenced is None:
            parameter = entry.spellings.get(fold(label[1] or label[2]))
            if (
                parameter
                and parameter.name not in call.arguments
                and not (label[2] and call.arguments)
            ):
                self.calls[-1] = replace(call, error="Write the whole call on one line.")

    def _in_prose(self, text: str) -> str:
        if not self._fence and (tag := _OPEN_THINK.search(text)):
            self._say(text[: tag.start()])
            self.stopped = self.stopped or bool(self.calls)
            self._state = self._in_reasoning
            return text[tag.end() :]
        if text.endswith("\n"):
            self._state = self._at_line_start
        else:
            text, self._carry = split_partial(text, "`" + THINK, THINK)
        self._say(text)
        return ""

    def _in_reasoning(self, text: str) -> str:
        thought, tag, rest = text.partition(END_THINK)
        if tag:
            self._state = self._at_line_start
        else:
            thought, self._carry = split_partial(text, END_THINK)
        self.reasoning.append(thought)
        return rest

    def _in_held_line(self, text: str) -> str:
        self._line.append(text)
        self._size += len(text)
        too_long = self._size > self._limits.call_chars
        if not too_long and not text.endswith("\n"):
            return ""
        line, self._line = "".join(self._line), []
        self._state = self._at_line_start
        if not too_long:
            prose = self._whole_line(line)
        elif call := self._open or self._call_at(line[: self._limits.call_chars]):
            limit = f"{self._limits.call_chars:,} characters (limit `call_chars`)"
            self._accept(call.refused(f"The call is longer than {limit}."))
            self.stopped, prose = True, ""
        else:
            prose = line
        if not self._open:
            self._size = 0
        if prose:
            self._state = self._in_prose
        return prose

    def _whole_line(self, line: str) -> str:
        """Take a line that may be a call or a fence. Return it if it is prose after all."""
        if self._open:
            self._withheld.append(line)
            self._read(self._open, line)
        elif call := self._call_at(line):
            if not self._fence:
                self._release()
            self._withheld.append(line)
            if not self.stopped:
                self._read(call, None)
        elif not (fence := _FENCE.match(line)) or "`" in line[fence.end() :]:
            return line
        elif not self._fence:
            self._release()
            self._fence, self._fenced = fence[1], []
            self._withheld.append(line)
        elif fence[1].startswith(self._fence) and not line[fence.end() :].strip():
            self._close_fence(line)
        else:
            return line
        return ""

    def _call_at(self, line: str) -> OpenCall | None:
        if self._fence and self._fenced is None:
            return None
        return OpenCall.at(line, self._catalog, self._limits.depth)

    def _read(self, reading: OpenCall, line: str | None) -> None:
        call = reading.read(line)
        self._open = None if call else reading
        if call:
            self._add(reading, call)

    def _add(self, reading: OpenCall, call: Call) -> None:
        # After a call with no clear end, a `!` line may be text inside one of its values.
        if self._fence and self._fenced is not None:
            self._fenced += [] if self._lost_end else [call]
            self._lost_end = self._lost_end or reading.lost_end
        else:
            self._accept(call)
            self.stopped = self.stopped or reading.lost_end

    def _accept(self, call: Call) -> None:
        self._withheld.clear()
        most = self._limits.calls
        if len(self.calls) <= most:
            self.calls.append(call)
        if len(self.calls) > most:
            self.excess += 1
            self.calls[most] = beyond_limit(self.calls[most], most, self.excess)
            self.stopped = self.stopped or self.excess >= MOST_COUNTED

    def _close_fence(self, line: str) -> None:
        self._fence = None
        if not self._fenced:
            self._say(line)
        elif self._spoke or self.calls:
            self._withheld.append(line)
        else:
            self._run_fence()

    def _run_fence(self) -> None:
        calls, self._fenced = self._fenced or [], None
        for call in calls:
            if not self.stopped:
                self._accept(call)
        self.stopped = self.stopped or self._lost_end

    def _say(self, text: str) -> None:
        words = text.rstrip()
        if words:
            self._withheld.append(words)
            self._show_withheld()
        self._withheld.append(text[len(words) :])

    def _release(self) -> None:
        """Something follows the fence that was held back, so it was only an example."""
        if self._fenced is not None:
            self._show_withheld()

    def _show_withheld(self) -> None:
        text = "".join(self._withheld)
        words = text.rstrip()
        self._withheld, self._fenced, self._lost_end = [text[len(words) :]], None, False
        if self.calls:
            self.stopped = True
        else:
            self._shown.append(words if self._spoke else words.lstrip())
            self._spoke = True

    def _drain(self) -> str:
        text, self._shown = "".join(self._shown), []
        return text


def beyond_limit(call: Call, most: int, excess: int) -> Call:
    """One of the `excess` calls that came after the `most` that a reply may hold."""
    count = f"at least {MOST_COUNTED}" if excess >= MOST_COUNTED else excess
    problem = (
        f"A reply may hold {most} calls (limit `calls`), so {count} more did not run, "
        f"from call {most + 1} on. Make those that are still needed in another reply."
    )
    return replace(call, arguments={}, error=problem)


def parse(text: str, catalog: Catalog, limits: Limits) -> list[Call]:
    """The calls in a finished reply."""
    scanner = Scanner(catalog, limits)
    scanner.feed(text[_after_unopened_reasoning(text, catalog, limits) :])
    scanner.finish()
    return scanner.calls


def parse_one(line: str, catalog: Catalog, limits: Limits) -> Call:
    """For a line that is meant to be a call. If it is none, the call's `error` says so."""
    # One whole call on one line is the usual case, and needs no scanning.
    if "\n" not in line and END_THINK not in line and len(line) < limits.call_chars:
        reading = OpenCall.at(line + "\n", catalog, limits.depth)
        if reading and (call := reading.read()):
            return call
    calls = parse(line, catalog, limits)
    if len(calls) == 1:
        return calls[0]
    if calls:
        problem = f"These are {len(calls)} calls; run one at a time."
    elif word := re.match(r"\s*!(\S+)", line):
        problem = unknown_command(word[1], "", catalog)
    else:
        problem = f"`{clipped(line)}` is not a call; write !plugin command name=value."
    return Call("", "", {}, problem, line)


def _after_unopened_reasoning(text: str, catalog: Catalog, limits: Limits) -> int:
    """Some chat templates write `<think>` themselves, so that only its end arrives."""
    probe, offset = Scanner(catalog, limits), 0
    for before in text.split(END_THINK)[:-1]:
        probe.feed(before + "\n")
        offset += len(before) + len(END_THINK)
        if not probe.in_value:
            return 0 if THINK in before else offset
    return 0


def split_partial(text: str, *tags: str) -> tuple[str, str]:
    """Split off the longest end of `text` that one of the tags begins with."""
    end = text[-_LONGEST_TAG:]
    if "<" not in end and "`" not in end and "[" not in end:
        return text, ""
    for start in range(len(text) - len(end), len(text)):
        if any(tag.startswith(text[start:]) for tag in tags):
            return text[:start], text[start:]
    return text, ""
