"""How names are compared, and which real name a wrong one may stand for."""

import unicodedata
from collections.abc import Iterable, Sequence

from jellyfish import damerau_levenshtein_distance

from relay.text import listed

TYPOS = 2
OWNER = "owner"
"""The user who holds the server's key, or who sits at the terminal."""


def fold(name: str) -> str:
    composed = name if name.isascii() else unicodedata.normalize("NFC", name)
    return composed.lower().replace("_", "-")


def typos(word: str, name: str) -> int:
    """The number of slips between the two, counted no further than `TYPOS + 1`."""
    if abs(len(word) - len(name)) > TYPOS:
        return TYPOS + 1
    return min(damerau_levenshtein_distance(fold(word), fold(name)), TYPOS + 1)


def closest(word: str, names: Iterable[str]) -> str | None:
    best = min(names, key=lambda name: typos(word, name), default=None)
    if best is None or typos(word, best) > min(TYPOS, len(best) // 2):
        return None
    return best


def suggestion(word: str, names: Sequence[str]) -> str:
    """The end of a sentence about a wrong name: the likely one, or else those that exist."""
    if near := closest(word, names):
        return f"did you mean `{near}`?"
    return f"use one of: {listed(names)}." if names else "there are none."
