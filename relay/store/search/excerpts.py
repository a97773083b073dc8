"""The part of a text that a search found, with the matching words marked."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from relay.store.search.words import Term, placed_words, readable

Matcher = Callable[[Term, Sequence[str]], bool]
"""Whether a term matches these words, which are as many as its own."""

_LEAD = 16


@dataclass(frozen=True)
class Span:
    """A run of plain text. Clients join these, so they need no offsets and no markup."""

    text: str
    marked: bool = False


def excerpt(text: str, terms: Sequence[Term], matches: Matcher, most: int) -> list[Span]:
    """About `most` characters on one line, from shortly before the first match."""
    text = re.sub(r"\s+", " ", readable(text)).strip()
    marks = _marks(text, terms, matches, most)
    start = 0
    if len(text) > most and marks and marks[0][0] > _LEAD:
        start = marks[0][0] - _LEAD
        start = text.find(" ", start, marks[0][0]) + 1 or start
    spans, at, end = [Span("…")] if start else [], start, start + most
    for first, last in marks:
        if first < end:
            spans += [Span(text[at:first]), Span(text[first:last], marked=True)]
            at = last
    end = max(at, end)
    spans.append(Span(text[at:end] + ("…" if end < len(text) else "")))
    return [span for span in spans if span.text]


def _marks(text: str, terms: Sequence[Term], matches: Matcher, most: int) -> list[tuple[int, int]]:
    placed = placed_words(text)
    words = [word for word, _, _ in placed]
    marks: list[tuple[int, int]] = []
    for at, (_, start, _) in enumerate(placed):
        if marks and start > marks[0][0] + most:
            break
        for term in terms:
            if at + len(term) <= len(words) and matches(term, words[at : at + len(term)]):
                end = placed[at + len(term) - 1][2]
                if marks and start <= marks[-1][1]:
                    marks[-1] = marks[-1][0], max(marks[-1][1], end)
                else:
                    marks.append((start, end))
    return marks
