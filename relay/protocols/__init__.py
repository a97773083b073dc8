"""Other people's protocols: OpenAI's Chat Completions, and MCP."""
