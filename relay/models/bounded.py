"""Reads a model's reply within the limits, so that a silent or endless model cannot hold a turn."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from relay.calls.call import ToolCall
from relay.errors import ModelError
from relay.limits import Limits
from relay.models.chunks import Activity, Chunk, Reasoning
from relay.models.model import ChatMessage, Model, gives_details, profile_of


async def bounded_reply(
    model: Model, messages: Sequence[ChatMessage], options: Mapping[str, Any], limits: Limits
) -> AsyncGenerator[Chunk]:
    if gives_details(model):
        options = {**options, "details": True}
    loop, size = asyncio.get_running_loop(), 0
    idle = limits.model_idle if profile_of(model).times_out else None
    async with aclosing(model.stream(messages, **options)) as chunks:
        deadline = idle and loop.time() + idle
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                limit = f"{limits.model_idle:g} s (limit `model_idle`)"
                raise ModelError(f"The model wrote nothing for {limit}. Try again.") from None
            if chunk is None:
                return
            size += (written := _size(chunk))
            if size > limits.model_chars:
                limit = f"{limits.model_chars:,} characters (limit `model_chars`)"
                raise ModelError(f"The model's reply was stopped at {limit}.")
            yield chunk
            # An empty piece only keeps the connection open.
            if written and idle:
                deadline = loop.time() + idle


def _size(chunk: Chunk) -> int:
    match chunk:
        case str(text) | Reasoning(text) | ToolCall(arguments=text):
            return len(text)
        case Activity(size):
            return size
    return 0
