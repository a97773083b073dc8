"""A saved link whose page has no text fails, and so is not summarized."""

import pytest
from aiohttp import web

from relay import RelayError
from relay.memory.definitions import shipped
from relay.service.config import Config
from relay.service.installation import Installation


@pytest.fixture
def read(serve):
    async def read(body, kind="text/html"):
        async def page(request):
            return web.Response(text=body, content_type=kind)

        url = await serve(page)
        async with Installation(Config(allow_hosts=[url])) as installation:
            agent = shipped().agents["read-link"]
            return await installation.agents.call("owner", agent, {"link": url})

    return read


@pytest.mark.parametrize(
    "body",
    [
        "",
        " \n",
        "<html><body></body></html>",
        "<html><body>&nbsp;<img src=a.png><!-- soon --></body></html>",
        "<title>App</title><script>start()</script>",
        "<html><head><title>App</title></head><body><div id=root></div></body></html>",
        "<html><body><noscript>You need to enable JavaScript.</noscript><div></div></body></html>",
    ],
)
async def test_a_page_without_text_fails(read, body):
    with pytest.raises(RelayError, match="has no text"):
        await read(body)


@pytest.mark.parametrize("kind", ["text/html", "text/plain"])
async def test_a_short_page_is_kept_whatever_it_says(read, kind):
    assert await read("The page has no text.", kind) == "The page has no text."
