"""Chat models: any OpenAI-compatible server, and one that runs on this machine."""
