"""Counts tokens without a tokenizer."""

import re

_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|\s+|.", re.DOTALL)


def tokens_in(text: str) -> int:
    """An estimate that errs high, as the model's own tokenizer is rarely to be had."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return _TOKEN.subn("", text)[1] + extra_bytes // 2
