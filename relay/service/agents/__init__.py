"""Runs memory's agents in the background."""
