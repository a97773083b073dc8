"""Where a value without quotes ends."""

import re
from collections.abc import Callable

from relay.calls.parser.cursor import Cursor, MalformedError
from relay.calls.parser.literals import BRACKETS, QUOTES, Bare

# A quote straight after a letter or digit is an apostrophe or an inch mark.
_TOKEN = re.compile(r"""(?P<gap>[\s,]+)|[()\[\]{}]|(?<![\w\\])["'“‘]""")


def bare(cursor: Cursor, ends: Callable[[re.Match[str]], bool], closer: str | None) -> Bare:
    """Read to the first gap that `ends` accepts, or to `closer`, outside brackets and quotes."""
    start = cursor.at
    end = _end(cursor, ends, closer)
    if end is None:
        if cursor.char in "[{":
            raise MalformedError("has a bracket that is not closed; put the value in quotes")
        # So the `(` in `:(` is only a character. Not looking again keeps the time linear.
        cursor.nesting = False
        end = _end(cursor, ends, closer)
    cursor.at = len(cursor.line) if end is None else end
    return Bare(cursor.line[start : cursor.at].strip())


def _end(cursor: Cursor, ends: Callable[[re.Match[str]], bool], closer: str | None) -> int | None:
    """None if a bracket or quote stays open."""
    line, at = cursor.line, cursor.at
    awaited: list[str] = []
    while token := _TOKEN.search(line, at):
        mark, at = token[0], token.end()
        if not awaited and (mark == closer or (token["gap"] and ends(token))):
            return token.start()
        if not cursor.nesting:
            continue
        if mark in BRACKETS:
            awaited.append(BRACKETS[mark])
        elif awaited and mark == awaited[-1]:
            awaited.pop()
        elif mark in QUOTES:
            if not (rest := QUOTES[mark].match(line, at)):
                return None
            at = rest.end()
    return None if awaited else len(line)
