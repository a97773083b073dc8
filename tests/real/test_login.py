"""A real qBittorrent, which has a cookie login and no API key."""

import asyncio

import httpx
import pytest

from relay import Relay
from tests.support import services

pytestmark = pytest.mark.real
SESSION_SECONDS = 2
MANIFEST = {
    "name": "torrents",
    "apiURL": "{url}/api/v2",
    "settings": [{"name": "url"}],
    "auth": {
        "type": "login",
        "endpoint": "/auth/login",
        "body": "form",
        "username": "username",
        "password": "password",
    },
    "commands": [
        {"name": "tags", "method": "GET", "endpoint": "/torrents/tags"},
        {
            "name": "log",
            "method": "GET",
            "endpoint": "/log/main",
            "response": {"select": "[].message"},
        },
        {
            "name": "add-tag",
            "method": "POST",
            "endpoint": "/torrents/createTags",
            "body": "form",
            "args": [{"name": "tags"}],
        },
    ],
}


@pytest.fixture
def url(tmp_path):
    with services.qbittorrent(tmp_path, SESSION_SECONDS) as url:
        yield url


def load(url, password):
    secrets = {"torrents": {"username": "ada", "password": password}}
    return Relay.load(MANIFEST, settings={"torrents": {"url": url}}, secrets=secrets)


async def test_it_is_used_past_the_end_of_its_session(url):
    async with load(url, services.PASSWORD) as relay:
        assert (await relay.execute("!torrents add-tag early", approve=True)).status == "ok"
        await asyncio.sleep(SESSION_SECONDS + 1)
        writes = (relay.execute(f"!torrents add-tag late{n}", approve=True) for n in range(3))
        assert {result.status for result in await asyncio.gather(*writes)} == {"ok"}
        tags, log = await relay.execute("!torrents tags"), await relay.execute("!torrents log")
    assert all(tag in tags.text for tag in ("early", "late0", "late1", "late2"))
    assert log.text.count("WebAPI login success") == 2


async def test_a_wrong_password_does_not_get_the_user_banned(url):
    async with load(url, "mistyped") as relay:
        for _ in range(10):
            assert "password is probably wrong" in (await relay.execute("!torrents tags")).text
    async with httpx.AsyncClient() as client:
        right = {"username": "ada", "password": services.PASSWORD}
        assert (await client.post(f"{url}/api/v2/auth/login", data=right)).is_success
