"""What a model is told: the listing of commands, search, and tool definitions."""
