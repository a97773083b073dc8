import asyncio
from contextlib import AsyncExitStack

import pytest

from relay import Relay

READ = {"readOnlyHint": True}
TEXT = {"type": "string"}


@pytest.fixture
def shop(tool_server):
    tool_server.tool("find", "Tea", about="Find a product", hints=READ, query=TEXT)
    count = {"type": "integer", "maximum": 9}
    tool_server.tool("order", "Ordered", about="Order it", schema={"required": ["n"]}, n=count)
    return tool_server


@pytest.fixture
async def opened():
    """A `Relay` with these servers."""
    async with AsyncExitStack() as stack:

        def opened(options=None, **servers):
            return stack.push_async_exit(Relay.load({"mcpServers": servers}, **options or {}))

        yield opened


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)
