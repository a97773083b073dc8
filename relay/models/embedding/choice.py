"""Which search model this process uses, if any. Importing this loads none of its libraries."""

import os
from functools import cache
from typing import TYPE_CHECKING

from relay import extras

if TYPE_CHECKING:
    from relay.models.embedding.embedder import Embedder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_VARIABLE = "RELAY_SEARCH_MODEL"
_MODULES = ("huggingface_hub", "numpy", "safetensors", "tokenizers")


def chosen_embedder() -> "Embedder | None":
    given = os.environ.get(_VARIABLE, "").split(",")
    # The first is better at English, and knows nothing else.
    names = [name.strip() for name in given if name.strip()] or [ENGLISH, MULTILINGUAL]
    if names[0].lower() == "off" or extras.missing("local", "Search by meaning", *_MODULES):
        return None
    return _embedder(*names)


def use_words_alone() -> None:
    """For a command that ends before a model could be loaded."""
    os.environ[_VARIABLE] = "off"


@cache
def _embedder(*names: str) -> "Embedder":
    from relay.models.embedding.embedder import Embedder

    return Embedder(names)
