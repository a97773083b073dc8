"""Scores commands by how close their meaning is to a request's."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import groupby

from relay.manifest.catalog import CatalogEntry
from relay.models.embedding.cache import cached_vectors
from relay.models.embedding.embedder import Embedder
from relay.models.embedding.encoder import Vectors
from relay.prompt.word_index import spaced


class MeaningIndex:
    def __init__(self, entries: Sequence[CatalogEntry], embedder: Embedder) -> None:
        self._entries, self._embedder = entries, embedder
        self._vectors: Future[Vectors | None] | None = None
        self._starting = threading.Lock()

    def scores(self, query: str, *, wait: bool) -> Vectors | None:
        """None for as long as the commands have no vectors."""
        with self._starting:
            if not self._vectors or (self._vectors.done() and self._vectors.result() is None):
                self._vectors = self._embedder.start(self._computed)
            future = self._vectors
        vectors = future.result() if wait or future.done() else None
        return None if vectors is None else self._embedder.similarities(query, vectors)

    def _computed(self) -> Vectors:
        by_plugin = groupby(self._entries, key=lambda entry: entry.plugin)
        return cached_vectors(self._embedder, [list(map(_text_of, own)) for _, own in by_plugin])


def _text_of(entry: CatalogEntry) -> str:
    """What tells a command from its neighbours comes early, as the model reads only a beginning."""
    parts = (
        spaced(f"{entry.plugin} {entry.name}"),
        entry.command.description[:300],
        entry.manifest.description[:300],
        ", ".join(spaced(parameter.name) for parameter in entry.parameters.values()),
        *(example.ask for example in entry.command.examples),
    )
    return ". ".join(part.rstrip(".") for part in parts if part)
