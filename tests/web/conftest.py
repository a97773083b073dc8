import httpx
import pytest

from relay.testing import ScriptedModel
from relay.web import create_app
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
