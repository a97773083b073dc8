"""What was accepted of MCP servers: their tools, and which programs may start."""
