"""Counts tokens as the embedded model does."""

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

_TOKENIZER = Tokenizer.from_file(
    hf_hub_download("HuggingFaceTB/SmolLM2-1.7B-Instruct", "tokenizer.json")
)


def count(text: str) -> int:
    return len(_TOKENIZER.encode(text).ids)
