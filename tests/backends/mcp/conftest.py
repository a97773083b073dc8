from contextlib import AsyncExitStack

import pytest


@pytest.fixture
async def start():
    """Runs a site of `tests.support.remote_mcp` until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda site: stack.enter_async_context(site.running())
