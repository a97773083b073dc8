"""Tools for people who write plugins: import, start and test a manifest."""
