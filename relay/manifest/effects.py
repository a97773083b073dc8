"""What a command can do to the world, which decides whether it needs approval."""

from typing import Literal

Effect = Literal["read", "write", "destructive"]
