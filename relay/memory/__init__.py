"""Typed entries with their provenance."""

from relay import extras

extras.require("database", "Memory")

from relay.memory.entry import Entry, Hit  # noqa: E402
from relay.memory.memory import Memory  # noqa: E402

__all__ = ["Entry", "Hit", "Memory"]
