"""JSON in fewer tokens, with every value kept. What repeats is written once, and always whole."""

from relay.replies.compact.writer import render

__all__ = ["render"]
