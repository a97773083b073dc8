"""A small model that turns text into vectors, for search by meaning."""
