"""Finds the commands that suit a request, by their words and by their meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from relay import extras
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.models.embedding.choice import chosen_embedder

if TYPE_CHECKING:
    from relay.prompt.meaning_index import MeaningIndex
    from relay.prompt.word_index import WordIndex

_LONGEST_QUERY = 2000
# BM25's scores run to about 30, and similarities to 1.
_WORD_WEIGHT = 0.025
_LEAST_SIMILARITY = 0.15


@dataclass(frozen=True)
class Search:
    catalog: Catalog
    is_large: Callable[[], bool]
    """A catalog that fits the prompt is not worth a model."""

    def find(self, query: str, limit: int, *, wait: bool = False) -> list[CatalogEntry]:
        if not self._entries or not (query := query[:_LONGEST_QUERY].strip()):
            return []
        scores = self._words.scores(query)
        suits = scores > 0
        meanings = self._meanings if self.is_large() else None
        if meanings and (similarities := meanings.scores(query, wait=wait)) is not None:
            scores = similarities + _WORD_WEIGHT * scores
            suits |= similarities >= _LEAST_SIMILARITY
        ranked = (-scores).argsort(kind="stable")
        return [self._entries[position] for position in ranked[suits[ranked]][: max(limit, 0)]]

    @cached_property
    def _entries(self) -> list[CatalogEntry]:
        return list(self.catalog)

    @cached_property
    def _words(self) -> "WordIndex":
        extras.require("search", "Searching for commands")
        # Imported late: it brings numpy, which a small catalog never needs.
        from relay.prompt.word_index import WordIndex

        return WordIndex(self._entries)

    @cached_property
    def _meanings(self) -> "MeaningIndex | None":
        if not (embedder := chosen_embedder()):
            return None
        from relay.prompt.meaning_index import MeaningIndex

        return MeaningIndex(self._entries, embedder)
