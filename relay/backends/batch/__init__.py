"""Calls that make other calls: steps, many items, and whole lists."""
