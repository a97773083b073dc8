"""The routes. Each translates its input, makes one call, and formats the output."""
