"""How closely a request repeats the words of a command."""

from collections.abc import Iterable, Sequence

import Stemmer

from relay.manifest.catalog import CatalogEntry
from relay.prompt.search_index import LONGEST_QUERY, words_in


def closeness(request: str, entries: Iterable[CatalogEntry]) -> list[float]:
    """For each, from 0 to 1: how much of its name and of its description the request repeats."""
    stemmer = Stemmer.Stemmer("english")
    said = set(stemmer.stemWords(words_in(request[-LONGEST_QUERY:])))

    def share(text: str) -> float:
        stems = set(stemmer.stemWords(words_in(text)))
        return len(stems & said) / max(len(stems), 1)

    return [(share(e.name) + share(e.command.description or e.name)) / 2 for e in entries]


def nearly_named(request: str, entries: Sequence[CatalogEntry]) -> list[CatalogEntry]:
    """Commands worth repeating beside a request, as they stand out from the others."""
    scores = closeness(request, entries)
    found = [entry for entry, score in zip(entries, scores, strict=True) if score >= 0.5]
    return found if len(found) <= len(entries) / 2 else []
