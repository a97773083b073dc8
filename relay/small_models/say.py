"""Has a small model begin its prose with `!say`, so that it chooses among commands alone.

Otherwise one `!` competes with every way to begin a sentence, and "I cannot" often wins.
"""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from relay.models.chunks import Chunk
from relay.models.model import ChatMessage

SAY = "!say "


def with_say(message: ChatMessage) -> ChatMessage:
    content = message["content"]
    if (
        message["role"] != "assistant"
        or not isinstance(content, str)
        or re.search("(?m)^!", content)
    ):
        return message
    return {**message, "content": SAY + content}


async def without_say(chunks: AsyncGenerator[Chunk]) -> AsyncGenerator[Chunk]:
    start: str | None = ""
    async with aclosing(chunks):
        async for chunk in chunks:
            if start is None or not isinstance(chunk, str):
                yield chunk
            elif not SAY.startswith(start := (start + chunk).lstrip()):
                yield start.removeprefix(SAY)
                start = None
