"""Asks a model's server about its models."""


async def ollama_models(url: str) -> list[str]:
    return []
