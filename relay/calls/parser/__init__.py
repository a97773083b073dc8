"""Reads calls in a model's output. The grammar is in `docs/calls.md`."""
