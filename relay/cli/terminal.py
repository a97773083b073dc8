"""Writes to the terminal. Outside text never gets to move the cursor or change the screen."""

import re
import sys
from collections.abc import Sequence
from textwrap import indent

from prompt_toolkit import PromptSession
from prompt_toolkit.output import create_output
from rich.console import Console
from rich.progress_bar import ProgressBar

from relay.approval.consent import caution
from relay.calls.summary import CallSummary
from relay.conversation.messages import Decision
from relay.manifest.effects import Effect

_SKIP = re.compile(r"(?i)skip(?:[ ,]+[0-9]{1,6})+")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def escaped(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def out(text: str, end: str = "\n") -> None:
    """Results go to standard output."""
    print(escaped(text), end="" if end and text.endswith("\n") else end, flush=True)


def note(text: str, style: str = "") -> None:
    """Everything else goes to standard error."""
    _console().print(escaped(text), style=style, markup=False, emoji=False, soft_wrap=True)


def interactive() -> bool:
    return sys.stdin.isatty()


async def read_line(session: "PromptSession[str] | None", label: str) -> str:
    """Raises `EOFError` at the end of the input."""
    if session:
        return await session.prompt_async(label)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.rstrip("\r\n")


def line_editor() -> "PromptSession[str] | None":
    return PromptSession(output=create_output(sys.stderr)) if interactive() else None


async def confirm(
    request: str,
    effect: Effect,
    concern: str | None,
    summary: CallSummary | None,
    parts: Sequence[CallSummary | None],
    *,
    offers_always: bool = False,
) -> Decision | None:
    """None if nobody is there. The decision is yet to be given its `approval`."""
    rows = len(parts)
    words = [str(summary)] if summary and (summary.arguments or not parts) else []
    words += (f"{number}. {part}" for number, part in enumerate(parts, 1) if part)
    if words:
        note(indent("\n".join(words), "  ") + "\n", "yellow")
    note(indent(request, "  "), "dim" if words and not concern else "yellow")
    choices = ["y/N", *(["a for always"] if offers_always else [])]
    choices += ["skip 2 5 for all but those"] if rows > 1 else []
    ask = f"Send these {rows}?" if rows > 1 else "Send this?"
    options = f"[{', '.join(choices)}, or say why not] "
    question = " ".join(filter(None, [ask, caution(effect, concern), options]))
    while True:
        if not (editor := line_editor()):
            note(question)
        try:
            answer = (await read_line(editor, question)).strip()
        except KeyboardInterrupt:
            return Decision("", approve=False)
        except EOFError:
            return None
        if rows < 2 or not _SKIP.fullmatch(answer):
            break
        skip = tuple(int(number) - 1 for number in re.findall(r"\d+", answer))
        if all(0 <= position < rows for position in skip):
            return Decision("", approve=True, skip=skip)
        note(f"The requests are numbered from 1 to {rows}.", "red")
    always = offers_always and answer.lower() in ("a", "always")
    approve = always or answer.lower() in ("y", "yes")
    return Decision("", approve, "" if approve or answer.lower() in ("n", "no") else answer, always)


async def agree(question: str) -> bool:
    if not (editor := line_editor()):
        note(question)
    try:
        return (await read_line(editor, question)).strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):
        return False


class ProgressLine:
    """A bar on a terminal, and a line for each tenth anywhere else."""

    def __init__(self) -> None:
        self._shown: tuple[str, int] | None = None

    def __call__(self, text: str, done: float | None) -> None:
        console = _console()
        if done is None:
            note(text)
            return
        percent = int(done * 100) if console.is_terminal else int(done * 10) * 10
        if self._shown == (text, percent):
            return
        self._shown = text, percent
        if not console.is_terminal:
            note(f"{text}: {percent}%")
            return
        console.file.write("\r")
        console.print(ProgressBar(100, percent, width=30), end="")
        console.print(f" {percent:3}% {text:12}", end="\n" if percent == 100 else "")


def _console() -> Console:
    return Console(stderr=True, highlight=False)
