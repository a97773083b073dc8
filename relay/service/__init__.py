"""One installation and its users: their plugins, their running turns, and background work."""
