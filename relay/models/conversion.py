"""Converts the published safetensors of SmolLM2 and SmolLM3 to a 4-bit GGUF file, without torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
Quantization = gguf.GGMLQuantizationType
# By `model_type`: llama.cpp's architecture, and its preset for splitting text into words.
_KINDS = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    config, tokenizer, chat = (json.loads((folder / name).read_bytes()) for name in FILES[:3])
    template = chat.get("chat_template") or (folder / FILES[3]).read_text("utf-8")
    architecture, preset = _KINDS[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer)
    writer.add_tokenizer_pre(preset)
    writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    shards: list[Any] = [safe_open(path, "numpy") for path in sorted(folder.glob("*.safetensors"))]
    tensors = [(shard, key) for shard in shards for key in shard.keys()]  # noqa: SIM118 (no dict)
    for done, (shard, key) in enumerate(tensors):
        progress(done / len(tensors))
        tensor = _rotary_order(key, shard.get_tensor(key).astype(np.float32), config)
        kind = _quantization(key, tensor)
        name = names.get_name(key, try_suffixes=(".weight",))
        assert name, key
        writer.add_tensor(name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    progress(1)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added, merges = tokenizer["added_tokens"], tokenizer["model"]["merges"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    # A control token is never shown, and tags such as `<tool_call>` have to be.
    types = gguf.TokenType
    special = {t["content"]: types.CONTROL if t["special"] else types.USER_DEFINED for t in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([special.get(token, types.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _rotary_order(key: str, tensor: NDArray[Any], config: dict[str, Any]) -> NDArray[Any]:
    """llama.cpp rotates neighbouring pairs, where transformers rotates a head's two halves."""
    if "q_proj" not in key and "k_proj" not in key:
        return tensor
    heads = config["num_attention_heads" if "q_proj" in key else "num_key_value_heads"]
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _quantization(key: str, tensor: NDArray[Any]) -> Quantization:
    if tensor.ndim == 1:
        return Quantization.F32
    # The embedding is also the output layer, where four bits cost the most accuracy.
    return Quantization.Q8_0 if "embed_tokens" in key else Quantization.Q4_0
