"""Keeps vectors on disk, under a digest of their texts and of the model's name."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from relay.models.embedding.embedder import Embedder
from relay.models.embedding.encoder import Vectors

_UNUSED_SECONDS = 30 * 24 * 3600


def cached_vectors(embedder: Embedder, groups: Sequence[Sequence[str]]) -> Vectors:
    """A vector for each text, with a file for each group. The disk's faults only cost time."""
    folder = platformdirs.user_cache_path("relay", False) / "vectors"
    vectors = np.concatenate([_of_group(embedder, texts, folder) for texts in groups])
    with suppress(OSError):
        for path in folder.iterdir():
            if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()
    return vectors


def _of_group(embedder: Embedder, texts: Sequence[str], folder: Path) -> Vectors:
    digest = hashlib.sha256(json.dumps([embedder.version, texts]).encode()).hexdigest()
    path = folder / f"{digest}.npy"
    with suppress(OSError, ValueError, EOFError):
        vectors: Vectors = np.load(path)
        with suppress(OSError):
            os.utime(path)
        return vectors
    vectors = embedder.vectors(texts)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = folder / f"{uuid.uuid4()}.partial.npy"
        np.save(partial, vectors)
        partial.replace(path)
    return vectors
