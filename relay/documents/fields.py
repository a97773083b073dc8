"""The names and values of a format that has only text."""

import re
from typing import Any, Self

from relay.text import read_json

# A longer run of digits is an id, which a reader of JSON would round. So may `12e3` be.
_NUMBER = re.compile(r"(?!-0$)-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-][0-9]{1,2})?")


class UnreadableError(ValueError):
    """The message is the rest of a sentence about the document."""


class FieldName(str):
    """A name in the data, which `hide` knows by the `steps` of the name in the document."""

    __slots__ = ("steps",)
    steps: tuple[str, ...]

    def __new__(cls, text: str, written: str = "") -> Self:
        key = super().__new__(cls, text)
        key.steps = tuple(map(plain_name, (written or text).split(".")))
        return key


# jmespath tells text from other values by the name of its type.
FieldName.__name__ = "str"


def plain_name(name: str) -> str:
    """Without what differs between two spellings of it: `@`, a prefix, and case."""
    return name.strip().removeprefix("@").rpartition(":")[2].casefold()


def typed(column: list[str]) -> list[Any]:
    """Numbers or booleans only if all are, so that `007` keeps `123` beside it text too."""
    words = [text.strip() for text in column]
    given = set(filter(None, words))
    if given and (given <= {"true", "false"} or all(map(_NUMBER.fullmatch, given))):
        return [read_json(word) if word else None for word in words]
    return column
