"""OAuth2 as the MCP specification describes it."""
