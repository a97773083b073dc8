"""Proxies that the environment names."""

import os
import socket

import pytest
from aiohttp import web

from relay import Relay
from tests.support import manifest


@pytest.fixture
async def call(serve, monkeypatch, closed_port):
    """Calls an API with a public name, which leads to loopback like every name here."""

    async def saying(text):
        async def handler(request):
            return web.Response(text=text)

        return (await serve(handler)).removeprefix("http://")

    addresses = {name: await saying(name) for name in ("direct", "one", "two")}
    host = addresses["direct"].replace("127.0.0.1", "api.example")
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    async def call(scheme="http", **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(**addresses, closed=f"127.0.0.1:{closed_port}"))
        async with Relay.load(manifest(f"{scheme}://{host}"), allow_hosts=[host]) as relay:
            return await relay.execute("!api go")

    return call


@pytest.mark.parametrize(
    ("variables", "answerer"),
    [
        ({"ALL_PROXY": "http://{one}"}, "one"),
        ({"all_proxy": "{one}"}, "one"),
        ({"ALL_PROXY": "http://{one}", "HTTP_PROXY": "http://{two}"}, "two"),
        ({"ALL_PROXY": "http://{one}", "HTTPS_PROXY": "http://{two}"}, "one"),
        ({"ALL_PROXY": "http://{one}", "HTTP_PROXY": ""}, "one"),
        ({"ALL_PROXY": "http://{one}", "NO_PROXY": "api.example"}, "direct"),
        ({"ALL_PROXY": "socks5://{one}", "NO_PROXY": "*"}, "direct"),
        ({"ALL_PROXY": "socks5://{one}", "http_proxy": "http://{two}"}, "two"),
    ],
)
async def test_the_most_specific_variable_decides(call, variables, answerer):
    assert (await call(**variables)).text == answerer


@pytest.mark.parametrize("name", ["ALL_PROXY", "HTTP_PROXY"])
async def test_a_socks_proxy_is_refused_and_not_bypassed(call, name):
    result = await call(**{name: "socks5h://ann:hunter2@{one}"})
    assert result.status == "failed"
    assert f"{name} names a SOCKS" in result.text
    assert "hunter2" not in result.text


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_that_is_down_is_named_as_the_cause(call, scheme):
    result = await call(scheme, ALL_PROXY="http://{closed}")
    assert "the proxy that the environment names cannot be reached" in result.text
