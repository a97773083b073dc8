"""A task list: the first plugin, and an example of an API that is written for a model."""
