"""Stand-ins for model providers. Each refuses what the real one is known to refuse."""
