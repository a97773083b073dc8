"""Assistants that ask assistants."""
