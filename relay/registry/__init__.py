"""Repositories of published plugins and assistants."""
