"""Finds passages by their meaning. Their vectors live only in this process's memory."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import TYPE_CHECKING

from relay.memory.rows import PASSAGES

if TYPE_CHECKING:
    from relay.models.embedding.embedder import Embedder
    from relay.models.embedding.encoder import Vectors

# With the text's hash, since a removed user's keys may be given out again.
_Slot = tuple[int, int]

_MOST_USERS = 100
_LEAST_SIMILARITY = 0.3
_STEP = 8

_kept: OrderedDict[str, "PassageVectors"] = OrderedDict()


def vectors_of(user: str, embedder: "Embedder") -> "PassageVectors":
    vectors = _kept.pop(user, None)
    if vectors is None or vectors.embedder is not embedder:
        vectors = PassageVectors(embedder)
    _kept[user] = vectors
    if len(_kept) > _MOST_USERS:
        _kept.popitem(last=False)
    return vectors


def forget_vectors(user: str, entry_keys: Collection[int]) -> None:
    if (vectors := _kept.get(user)) is not None:
        vectors.forget(entry_keys)


class PassageVectors:
    """One user's."""

    def __init__(self, embedder: "Embedder") -> None:
        self.embedder = embedder
        self._vectors: dict[_Slot, Vectors] = {}
        self._waiting: dict[_Slot, str] = {}
        self._work: Future[None] | None = None
        self._changing, self._starting = threading.Lock(), threading.Lock()

    def __len__(self) -> int:
        return len(self._vectors)

    def nearest(self, query: str, passages: Mapping[int, str]) -> list[int]:
        """The keys of those that are close, the closest first. Some may have no vector yet."""
        texts = {(key, hash(text)): text for key, text in passages.items()}
        with self._changing:
            self._vectors = {slot: one for slot, one in self._vectors.items() if slot in texts}
            self._waiting = {slot: one for slot, one in texts.items() if slot not in self._vectors}
        with self._starting:
            if self._waiting and (not self._work or self._work.done()):
                self._work = self.embedder.start(self._compute)
        with self._changing:
            known = dict(self._vectors)
        if not known:
            return []
        similarities = self.embedder.similarities(query, list(known.values()))
        ranked = sorted(zip(similarities, known, strict=True), reverse=True)
        return [key for similarity, (key, _) in ranked if similarity >= _LEAST_SIMILARITY]

    def forget(self, entry_keys: Collection[int]) -> None:
        with self._changing:
            for slot in [*self._vectors, *self._waiting]:
                if slot[0] // PASSAGES in entry_keys:
                    self._vectors.pop(slot, None)
                    self._waiting.pop(slot, None)

    def _compute(self) -> None:
        while True:
            with self._changing:
                step = dict(islice(self._waiting.items(), _STEP))
            if not step:
                return
            vectors = self.embedder.vectors(list(step.values()))
            with self._changing:
                for slot, vector in zip(step, vectors, strict=True):
                    # It may have been forgotten meanwhile.
                    if self._waiting.pop(slot, None) is not None:
                        self._vectors[slot] = vector.copy()
