from contextlib import AsyncExitStack

import httpx
import pytest

from relay.service.config import Config
from relay.testing import ScriptedModel
from relay.web import create_app
from relay.web.app import build_app
from tests.support import KEY, OWNER


@pytest.fixture
async def connect():
    """A client of an app in this process, with a scripted model."""
    opened = []

    async def connect(*replies, plugins=(), model=None, **options):
        app = create_app(*plugins, model=model or ScriptedModel(*replies), api_key=KEY, **options)
        lifespan = app.router.lifespan_context(app)
        await lifespan.__aenter__()
        opened.append(lifespan)
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost/api", headers=OWNER
        )

    yield connect
    for lifespan in opened:
        await lifespan.__aexit__(None, None, None)


@pytest.fixture
async def team():
    """An app with these options. `team(...)` returns a function that signs a user in."""
    async with AsyncExitStack() as stack:

        async def team(*replies, **options):
            app = build_app(Config(**options), KEY, ScriptedModel(*replies))
            await stack.enter_async_context(app.router.lifespan_context(app))
            accounts = app.state.installation.accounts

            async def client_of(name):
                key = KEY
                if name != "owner":
                    if not await accounts.get(name):
                        await accounts.add(name)
                    key = (await accounts.issue(name))[1]
                return httpx.AsyncClient(
                    transport=httpx.ASGITransport(app),
                    base_url="http://localhost/api",
                    headers={"Authorization": f"Bearer {key}"},
                )

            client_of.accounts = accounts
            return client_of

        yield team
