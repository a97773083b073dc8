"""Runs turns in the background, and lets clients follow them."""
