"""Counts tokens with SmolLM2's tokenizer."""

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

_FILE = hf_hub_download("HuggingFaceTB/SmolLM2-1.7B-Instruct", "tokenizer.json")
_TOKENIZER = Tokenizer.from_file(_FILE).compile()


def count(text: str) -> int:
    return len(_TOKENIZER.encode(text).ids)
