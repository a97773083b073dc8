"""Runs a BERT sentence encoder, such as MiniLM, on numpy alone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer, Truncation

from relay.errors import ModelError

Vectors = NDArray[np.float32]

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# These models were trained on texts of this length.
_MOST_TOKENS = 128
_MOST_CHARS = 2000
_WORDS = "embeddings.word_embeddings.weight"


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_text("utf-8"))
        if self._config.get("model_type") != "bert":
            raise ModelError("it is not a BERT model")
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        file: Any = safe_open(folder / "model.safetensors", "numpy")
        # Most of a multilingual model is its vocabulary, which can stay on disk.
        self._words = file.get_slice(_WORDS)
        self._weights = {
            name: np.asarray(file.get_tensor(name), np.float32)
            for name in set(file.keys()) - {_WORDS}
        }

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A vector of length 1 for each text. The texts are laid end to end, with no padding."""
        readable = (text[:_MOST_CHARS].encode(errors="replace").decode() for text in texts)
        tokens = [self._tokenizer.encode(text).ids for text in readable]
        ends = np.cumsum([len(ids) for ids in tokens])[:-1]
        positions = np.concatenate([np.arange(len(ids)) for ids in tokens])
        states = self._normalized(
            "embeddings",
            np.vstack([self._words[id : id + 1] for ids in tokens for id in ids], dtype=np.float32)
            + self._weights["embeddings.position_embeddings.weight"][positions]
            + self._weights["embeddings.token_type_embeddings.weight"][0],
        )
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states, ends)
        means = np.stack([own.mean(axis=0) for own in np.split(states, ends)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def _layer(self, name: str, states: Vectors, ends: NDArray[np.int_]) -> Vectors:
        queries, keys, values = (
            np.split(self._linear(f"{name}.attention.self.{part}", states), ends)
            for part in ("query", "key", "value")
        )
        attended = np.concatenate(list(map(self._attention, queries, keys, values)))
        states = states + self._linear(f"{name}.attention.output.dense", attended)
        states = self._normalized(f"{name}.attention.output", states)
        inner = _gelu(self._linear(f"{name}.intermediate.dense", states))
        states = states + self._linear(f"{name}.output.dense", inner)
        return self._normalized(f"{name}.output", states)

    def _attention(self, *parts: Vectors) -> Vectors:
        shape = len(parts[0]), self._config["num_attention_heads"], -1
        queries, keys, values = (part.reshape(shape).swapaxes(0, 1) for part in parts)
        scores = queries @ keys.swapaxes(1, 2) / queries.shape[2] ** 0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed = shares @ values / shares.sum(axis=2, keepdims=True)
        return np.asarray(mixed.swapaxes(0, 1).reshape(parts[0].shape))

    def _linear(self, name: str, states: Vectors) -> Vectors:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalized(self, name: str, states: Vectors) -> Vectors:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        spread = np.sqrt(states.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        return np.asarray((states - states.mean(axis=1, keepdims=True)) / spread * weight + bias)


def _gelu(x: Vectors) -> Vectors:
    """The usual approximation, as numpy has no error function."""
    return np.asarray(0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))))
