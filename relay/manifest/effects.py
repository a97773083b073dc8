"""What a command can do to the world, which decides whether it needs approval."""

from collections.abc import Iterable
from typing import Literal, get_args

Effect = Literal["read", "write", "destructive"]


def strongest(effects: Iterable[Effect]) -> Effect:
    return max(effects, key=get_args(Effect).index, default="read")
