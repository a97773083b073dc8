"""The description of a plugin: its types, how it is read, and what can be wrong with it."""
