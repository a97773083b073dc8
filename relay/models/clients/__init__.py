"""The clients behind `RemoteModel`: ours for Chat Completions, and Pydantic AI for the rest."""
