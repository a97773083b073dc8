"""Typed entries with their provenance."""

from relay.memory.entry import Entry, Hit
from relay.memory.memory import Memory

__all__ = ["Entry", "Hit", "Memory"]
