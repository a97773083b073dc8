"""A BERT model with no layers, which knows only that some words mean the same."""

import json

import numpy as np
from safetensors.numpy import save_file

SYNONYMS = [("invoices", "rechnungen"), ("car", "vehicle"), ("tea", "infusion")]
WIDTH = 8


def write_search_model(folder):
    folder.mkdir()
    vocabulary, vectors = {"[UNK]": 0}, [np.zeros(WIDTH)]
    for at, words in enumerate(SYNONYMS):
        for word in words:
            vocabulary[word] = len(vectors)
            vectors.append(np.eye(WIDTH)[2 * at] - np.eye(WIDTH)[2 * at + 1])
    weights = {
        "word_embeddings.weight": np.array(vectors),
        "position_embeddings.weight": np.zeros((128, WIDTH)),
        "token_type_embeddings.weight": np.zeros((2, WIDTH)),
        "LayerNorm.weight": np.ones(WIDTH),
        "LayerNorm.bias": np.eye(WIDTH)[-1] / 1000,
    }
    save_file({f"embeddings.{k}": v for k, v in weights.items()}, folder / "model.safetensors")
    config = {"model_type": "bert", "num_hidden_layers": 0, "layer_norm_eps": 1e-12}
    tokenizer = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
