"""A position in a call that arrives one line at a time.

Readers are generators that yield when they need the next line. So a value that spans lines is
read once, not again from its start with each new line.
"""

import re
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
Reading = Generator[None, str | None, T]


class MalformedError(Exception):
    """The call cannot be read on, so where it ends is unknown."""


@dataclass
class Cursor:
    line: str
    at: int = 0
    nesting: bool = True
    """False once a bare value on this line has left a bracket or quote open."""

    @property
    def char(self) -> str:
        return self.line[self.at : self.at + 1]

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.line, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.at = match.end()
        return match

    def skip(self, text: str) -> bool:
        found = self.line.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def next_line(self, missing: str) -> Reading[None]:
        line = yield
        if line is None:
            raise MalformedError(f"lacks {missing}")
        self.line, self.at, self.nesting = line, 0, True
