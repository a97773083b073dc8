"""Accepting what MCP servers offer, and trusting their programs."""
