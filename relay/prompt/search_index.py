"""The index behind the search for commands."""

import re
from collections.abc import Sequence
from typing import Any

import bm25s
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

from relay.manifest.catalog import CatalogEntry

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
_LONGEST_QUERY = 2000


class SearchIndex:
    """BM25 on stems, and on pieces of words, which also match typos and `runtogethernames`."""

    def __init__(self, entries: Sequence[CatalogEntry]) -> None:
        self._entries = entries
        self._stemmer = Stemmer.Stemmer("english")
        documents = [_words(_text_of(entry)) or ["-"] for entry in entries]
        self._by_stem = _indexed([self._stemmer.stemWords(words) for words in documents])
        self._by_piece = _indexed([_pieces(words) for words in documents])

    def find(self, query: str, limit: int) -> list[CatalogEntry]:
        if not (words := _words(query[:_LONGEST_QUERY])):
            return []
        scores = self._by_stem.get_scores(self._stemmer.stemWords(words))
        scores = scores + self._by_piece.get_scores(_pieces(words)) / 4
        best = (-scores).argsort(kind="stable")[: max(limit, 0)]
        return [self._entries[position] for position in best if scores[position] > 0]


def _text_of(entry: CatalogEntry) -> str:
    command = entry.command
    asks = (example.ask for example in command.examples)
    own = (command.name, command.description, command.endpoint, *asks)
    return " ".join((entry.plugin, entry.manifest.description, *own))


def _words(text: str) -> list[str]:
    return [word for word in map(str.lower, _WORD.findall(text)) if word not in _STOPWORDS]


def _pieces(words: list[str]) -> list[str]:
    return [f" {word} "[at : at + 4] for word in words for at in range(max(len(word) - 1, 1))]


def _indexed(documents: list[list[str]]) -> Any:
    index = bm25s.BM25()
    index.index(documents, show_progress=False)
    return index
