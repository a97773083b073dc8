"""Scores commands by the words that they share with a request."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import bm25s
import numpy as np
import Stemmer
from bm25s import stopwords
from numpy.typing import NDArray

from relay.manifest.catalog import CatalogEntry
from relay.manifest.schemas import Shape

# Chinese, Japanese and Thai have no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_OTHER_LANGUAGES = "dutch french german italian norwegian portuguese russian spanish swedish"
_STOPWORDS = {"english": frozenset(stopwords.STOPWORDS_EN_PLUS)} | {
    name: frozenset(getattr(stopwords, f"STOPWORDS_{name.upper()}"))
    for name in _OTHER_LANGUAGES.split()
}
_MOST_CHOICES = 30
_ARGUMENT_CHARS = 2000


class WordIndex:
    """BM25 on stems, and on pieces of words, which also match typos and `runtogethernames`."""

    def __init__(self, entries: Sequence[CatalogEntry]) -> None:
        self._languages: set[str] = set()
        stems, pieces = [], []
        for _, of_plugin in groupby(entries, key=lambda entry: entry.plugin):
            documents = [_words(_text_of(entry)) for entry in of_plugin]
            language = _language_of(word for words in documents for word in words)
            self._languages.add(language)
            stemmer = Stemmer.Stemmer(language)
            for words in documents:
                telling = _telling(words, language) or ["-"]
                stems.append(stemmer.stemWords(telling))
                pieces.append(_pieces(telling))
        self._by_stem, self._by_piece = _indexed(stems), _indexed(pieces)

    def scores(self, query: str) -> NDArray[np.float32]:
        """One for each command. A word counts once, however often the request repeats it."""
        words = _words(query)
        words = _telling(words, _language_of(words))
        stems, pieces = set(), set()
        for language in self._languages:
            telling = _telling(words, language)
            stems.update(Stemmer.Stemmer(language).stemWords(telling))
            pieces.update(_pieces(telling))
        by_stem = self._by_stem.get_scores(sorted(stems) or [" "])
        return np.asarray(by_stem + self._by_piece.get_scores(sorted(pieces) or [" "]) / 6)


def spaced(name: str) -> str:
    """`getHTTPStatus_v2` as `get HTTP Status v 2`."""
    return " ".join(_WORD.findall(_HUMP.sub(" ", name)))


def _text_of(entry: CatalogEntry) -> str:
    command = entry.command
    asks = (example.ask for example in command.examples)
    own = (command.name, command.description, command.endpoint, *asks)
    arguments = " ".join(_argument_texts(entry))[:_ARGUMENT_CHARS]
    return " ".join((entry.plugin, entry.manifest.description, *own, arguments))


def _argument_texts(entry: CatalogEntry) -> Iterator[str]:
    for parameter in entry.parameters.values():
        yield parameter.name
        yield parameter.argument.description or str(parameter.shape.get("description") or "")
        yield from _names_in(parameter.shape)
        yield from _names_in(parameter.shape.item)


def _names_in(shape: Shape) -> Iterator[str]:
    yield from map(str, shape.choices[:_MOST_CHOICES])
    for part in shape.parts:
        yield from part.get("properties", ())


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    runs = _UNSPACED.findall(text)
    pairs = [run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))]
    return [*spaced(_UNSPACED.sub(" ", text)).casefold().split(), *pairs]


def _language_of(words: Iterable[str]) -> str:
    """The language whose stop words are commonest. English, unless there is evidence."""
    long_enough = [word for word in words if len(word) > 1]

    def evidence(language: str) -> int:
        found = [word for word in long_enough if word in _STOPWORDS[language]]
        return len(found) if len(set(found)) > 1 else 0

    return max(_STOPWORDS, key=evidence)


def _telling(words: list[str], language: str) -> list[str]:
    return [word for word in words if word not in _STOPWORDS[language]]


def _pieces(words: list[str]) -> list[str]:
    return [f" {word} "[at : at + 4] for word in words for at in range(max(len(word) - 1, 1))]


def _indexed(documents: list[list[str]]) -> Any:
    index = bm25s.BM25()
    index.index(documents, show_progress=False)
    return index
