from contextlib import AsyncExitStack

import pytest

from relay import Assistant, Relay
from relay.testing import ScriptedModel
from tests.support.desk import Desk, desk_manifest


@pytest.fixture
async def desk(serve):
    desk = Desk()
    desk.url = await serve(desk.handle)
    return desk


@pytest.fixture
async def relay_with(desk):
    async with AsyncExitStack() as stack:

        async def relay_with(*commands, others=(), **options):
            relay = Relay.load(desk_manifest(desk.url, *commands), *others, **options)
            return await stack.enter_async_context(relay)

        yield relay_with


@pytest.fixture
async def relay(relay_with):
    return await relay_with()


@pytest.fixture
def assistant(relay):
    return lambda *replies: Assistant(ScriptedModel(*replies, "Done."), relay)
