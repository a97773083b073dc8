from contextlib import AsyncExitStack

import pytest

from relay import RemoteModel
from relay.models.apis import APIS
from tests.support.providers.stand_in import KEY


@pytest.fixture(autouse=True)
def no_provider(monkeypatch):
    """No test sees the developer's own keys and servers."""
    for usual in APIS.values():
        for name in (usual.url_variable, *usual.key_variables):
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def model_at(serve):
    """Gives a new model object for a stand-in, which it starts the first time."""
    urls = {}
    async with AsyncExitStack() as stack:

        async def model_at(server, **given):
            if server not in urls:
                urls[server] = await serve(server.handle) + server.version
            given = {"api": server.api, "base_url": urls[server], "api_key": KEY, **given}
            return await stack.enter_async_context(RemoteModel(server.model, **given))

        yield model_at
