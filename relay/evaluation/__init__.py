"""Measures how well a model uses plugins."""
