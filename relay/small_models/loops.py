"""Ends a reply that has begun to repeat its calls."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from relay.models.chunks import Chunk


async def without_loops(chunks: AsyncGenerator[Chunk]) -> AsyncGenerator[Chunk]:
    """A call's line is held until it is whole. That delays nothing, as calls are not shown."""
    seen, line, is_prose = set[str](), "", False
    async with aclosing(chunks):
        async for chunk in chunks:
            if not isinstance(chunk, str):
                yield chunk
                continue
            for piece in re.findall(r"[^\n]*\n|[^\n]+", chunk):
                if is_prose or not re.match(r"!(?!\[)", line[:2] + piece):
                    is_prose = not piece.endswith("\n")
                    yield line + piece
                    line = ""
                elif not piece.endswith("\n"):
                    line += piece
                elif (call := (line + piece).strip()) in seen:
                    return
                else:
                    seen.add(call)
                    yield line + piece
                    line = ""
    if line.strip() not in seen:
        yield line
