"""The backend for MCP servers."""
