"""Decides whether a call needs approval, and whether it has it."""
