"""`Embedder`: gets the search model and computes vectors in the background."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

import numpy as np

from relay.models.embedding import folder
from relay.models.embedding.encoder import Encoder, Vectors

T = TypeVar("T")

_log = logging.getLogger("relay")
_BATCH = 8
# Enough to read cached vectors, or to compute a new note's.
_GRACE_SECONDS = 0.2
_RETRY_SECONDS = 600
_SWITCH = "RELAY_SEARCH_MODEL=off switches it off."


class Embedder:
    """Several models act as one, whose similarity is the mean of theirs.

    Nothing here fails a search. Until its vectors are ready, a search uses words alone.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.version = ""
        """Tells this model's vectors from any other's. It is set once the model is loaded."""
        self._encoders: list[Encoder] = []
        self._retry_at = 0.0
        self._loading, self._computing = threading.Lock(), threading.Lock()
        # A process that ends in the middle of a library's work may crash.
        atexit.register(self._computing.acquire)

    def start(self, work: Callable[[], T]) -> "Future[T | None]":
        """Runs `work` once the model is loaded. The result is None after a failure."""
        future: Future[T | None] = Future()
        if time.monotonic() < self._retry_at:
            future.set_result(None)
            return future
        # A daemon, so that a command need not wait for a download before it ends.
        threading.Thread(target=lambda: future.set_result(self._run(work)), daemon=True).start()
        if self._encoders:
            wait([future], _GRACE_SECONDS)
        return future

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """For `work`. All background work together takes turns, a few texts at a time."""
        batches = []
        for at in range(0, len(texts), _BATCH):
            with self._computing:
                batches.append(self._encoded(texts[at : at + _BATCH]))
            time.sleep(0.001)  # A lock is not fair: this lets another thread have it.
        return np.concatenate(batches)

    def similarities(self, query: str, vectors: Vectors | Sequence[Vectors]) -> Vectors:
        """From -1 to 1, for each of the vectors that `work` computed."""
        return np.asarray(np.dot(vectors, self._encoded([query])[0]))

    def _encoded(self, texts: Sequence[str]) -> Vectors:
        side_by_side = np.hstack([encoder.encode(texts) for encoder in self._encoders])
        return np.asarray(side_by_side / len(self._encoders) ** 0.5)

    def _run(self, work: Callable[[], T]) -> T | None:
        with self._loading:
            if time.monotonic() < self._retry_at:
                return None
            try:
                self._encoders = self._encoders or self._loaded()
            except Exception as error:  # The hub and the files' readers raise many kinds.
                self._give_up(error)
                return None
        try:
            return work()
        except Exception as error:
            self._give_up(error)
            return None

    def _loaded(self) -> list[Encoder]:
        if missing := [name for name in self._names if not folder.stored(name)]:
            _log.warning(
                f"Downloading the search model {', '.join(missing)}, once, in the background. "
                f"Until then, search uses words alone. {_SWITCH}"
            )
        paths = [folder.stored(name) or folder.downloaded(name) for name in self._names]
        changed = [(path / "model.safetensors").stat().st_mtime_ns for path in paths]
        self.version = f"{self._names} {changed}"
        with self._computing:
            return [Encoder(path) for path in paths]

    def _give_up(self, error: Exception) -> None:
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        _log.warning(
            f"The search model {', '.join(self._names)} cannot be used: {reason}. "
            f"Search uses words alone. {_SWITCH}"
        )
