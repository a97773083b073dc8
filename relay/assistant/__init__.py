"""The loop that asks a model and runs its calls."""
