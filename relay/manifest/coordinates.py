"""`group:name:version`, and the order of versions."""

import re
from dataclasses import dataclass

from relay.errors import RelayError
from relay.names import fold
from relay.text import clipped

_WORD = "[A-Za-z0-9]"
_FORM = re.compile(
    rf"({_WORD}[\w-]*(?:\.{_WORD}[\w-]*)*):({_WORD}+(?:[-_]{_WORD}+)*)"
    rf"(?::(\d+\.\d+\.\d+(?:-{_WORD}+(?:[.-]{_WORD}+)*)?))?",
    re.ASCII,
)
_LONGEST = 200
# As in Maven. A version's end stands where "" does; any other word comes after these.
_QUALIFIERS = ("alpha", "beta", "milestone", "rc", "snapshot", "", "sp")
_SHORT = {"a": "alpha", "b": "beta", "m": "milestone"}
_SAME = {"cr": "rc", "ga": "", "final": "", "release": ""}

Order = list[tuple[int, int, str]]


@dataclass(frozen=True)
class Coordinates:
    group: str
    name: str
    version: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Coordinates":
        if len(text) > _LONGEST or not (match := _FORM.fullmatch(text.strip())):
            raise RelayError(
                f"`{clipped(text)}` must be GROUP:NAME or GROUP:NAME:VERSION, such as "
                f"com.example:wiki:1.2.0, in at most {_LONGEST} characters."
            )
        return cls(*match.groups())

    def __str__(self) -> str:
        return ":".join(filter(None, (self.group, self.name, self.version)))

    @property
    def family(self) -> str:
        """What all its versions share. Case does not count, as some file systems ignore it."""
        return f"{self.group.lower()}:{fold(self.name)}"

    @property
    def is_snapshot(self) -> bool:
        return (self.version or "").upper().endswith("-SNAPSHOT")

    @property
    def order(self) -> Order:
        parts: Order = []
        for word, digit_follows in re.findall(
            r"(\d+|[a-z]+)(?=(\d?))", (self.version or "").lower()
        ):
            word = _SHORT.get(word, word) if digit_follows else word
            parts += [_rank(word)] if _SAME.get(word) != "" else []
        while parts[3:] and parts[-1] == _rank("0"):
            parts.pop()
        return [*parts, _rank("")]

    def accepts(self, other: "Coordinates") -> bool:
        return self.family == other.family and (not self.version or self.order == other.order)


def _rank(word: str) -> tuple[int, int, str]:
    word = _SAME.get(word, word)
    if word.isdigit():
        return 2, int(word), ""
    return (0, _QUALIFIERS.index(word), "") if word in _QUALIFIERS else (1, 0, word)
