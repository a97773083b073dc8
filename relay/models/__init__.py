"""Chat models: any OpenAI-compatible server, and one that runs in this process."""
