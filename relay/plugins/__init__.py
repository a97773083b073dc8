"""The services behind the bundled plugins `tasks` and `memory`."""
