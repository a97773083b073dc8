"""Misbehaving APIs, over real sockets on loopback."""

import asyncio
import html
import json
import tracemalloc
import zlib
from urllib.parse import quote

import pytest
from aiohttp import web

from relay import Limits, Relay
from relay.address import Reach
from relay.net.exchange import OutOfReachError
from relay.net.transport import GuardedResolver
from tests.support import free_port, manifest

KEY = "k3y/+<ü>=="
KEYED = {"auth": {"type": "apiKey", "name": "X-Key"}, "headers": {"X-Team": "blue"}}


@pytest.fixture
def call(serve):
    async def call(handler, *, options=None, times=1, **command):
        document = manifest(await serve(handler), **command)
        async with Relay.load(
            document, environ={"RELAY_API__TOKEN": KEY}, **(options or {})
        ) as relay:
            return [await relay.execute("!api go", approve=True) for _ in range(times)][-1]

    return call


def answering(*replies, seen=None):
    """Gives each reply in turn, and the last one from then on."""
    seen = [] if seen is None else seen

    async def handler(request):
        seen.append(request)
        return web.Response(**replies[min(len(seen), len(replies)) - 1])

    return handler


def streaming(chunks, *, pause=0, **headers):
    async def handler(request):
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(pause)
        return response

    return handler


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return streaming([first + block * 99], **{"Content-Encoding": "gzip"})


@pytest.mark.parametrize("handler", [streaming([bytes(10**6)] * 200), gzip_bomb()])
async def test_a_huge_reply_stops_at_the_limit(call, handler):
    tracemalloc.start()
    result = await call(handler)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == "failed"
    assert "20 MB" in result.text
    assert peak < 45_000_000


async def test_an_endless_drip_stops_at_the_deadline(call):
    result = await call(streaming([b"."] * 10**6, pause=0.02), timeout=0.3)
    assert result.status == "failed"
    assert result.text == "The call timed out after 0.3 s (limit `timeout`)."


async def test_a_write_that_was_accepted_is_a_success_even_if_its_reply_is_lost(call):
    options = {"limits": Limits(reply_bytes=10)}
    result = await call(
        answering({"status": 201, "text": "x" * 99}), method="POST", options=options
    )
    assert result.status == "ok"


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "GET"])
@pytest.mark.parametrize("fault", ["reset", "hang"])
async def test_a_write_without_an_answer_is_unknown_and_sent_once(call, method, fault):
    seen = []

    async def handler(request):
        seen.append(request)
        if len(seen) == 1:
            return web.Response(text="This leaves a pooled connection, which clients retry on.")
        if fault == "reset":
            request.transport.abort()
        return await asyncio.sleep(5)

    result = await call(handler, method=method, effect="write", timeout=0.3, times=2)
    assert result.status == "unknown"
    assert len(seen) == 2


async def test_a_write_that_never_left_has_failed():
    async with Relay.load(manifest(f"http://127.0.0.1:{free_port()}", method="POST")) as relay:
        result = await relay.execute("!api go", approve=True)
    assert result.status == "failed"
    assert "Could not connect to 127.0.0.1" in result.text


@pytest.mark.parametrize(
    ("method", "wait", "status", "attempts"),
    [("GET", "0", "ok", 3), ("GET", "120", "failed", 1), ("POST", "0", "failed", 1)],
)
async def test_only_reads_are_retried_and_only_within_the_deadline(
    call, method, wait, status, attempts
):
    seen, busy = [], {"status": 429, "headers": {"Retry-After": wait}}
    result = await call(answering(busy, {"status": 503}, {"text": "hi"}, seen=seen), method=method)
    assert result.status == status
    assert len(seen) == attempts
    assert ("120 s" in result.text) == (wait == "120")


async def test_retries_end(call):
    seen = []
    result = await call(answering({"status": 503, "headers": {"Retry-After": "0"}}, seen=seen))
    assert result.text == "HTTP 503 Service Unavailable."
    assert len(seen) == 3


def redirect(location, status=302):
    return {"status": status, "headers": {"Location": location}}


async def test_a_redirect_elsewhere_is_checked_and_carries_no_credential(call, serve):
    seen = []
    other = await serve(answering({"text": "there"}, seen=seen))
    authority = other.removeprefix("http://")
    allowed = {"allow_hosts": [authority]}

    refused = await call(answering(redirect(other)), plugin=KEYED)
    assert f"--allow-host {authority}" in refused.text
    write = await call(answering(redirect(other, 307)), method="POST", options=allowed)
    leak = await call(
        answering(redirect(f"{other}/?k={quote(KEY)}")), plugin=KEYED, options=allowed
    )
    assert write.status == "failed"
    assert leak.status == "failed"
    assert seen == []

    assert (await call(answering(redirect(other)), plugin=KEYED, options=allowed)).text == "there"
    assert not {"X-Key", "X-Team"} & set(seen[0].headers)


async def test_redirects_within_the_origin(call):
    seen = []
    result = await call(answering(redirect("/new"), {"text": "hi"}, seen=seen), plugin=KEYED)
    assert result.text == "hi"
    assert seen[1].path == "/new"
    assert seen[1].headers["X-Key"] == KEY
    assert "redirected more than" in (await call(answering(redirect("/go")))).text
    assert (
        await call(answering(redirect("/x", 303), {"status": 404}), method="POST")
    ).status == "ok"
    assert (await call(answering(redirect("file:///etc/passwd")))).status == "failed"


async def test_a_name_is_checked_by_what_it_resolves_to():
    with pytest.raises(OutOfReachError):
        await GuardedResolver(Reach.PUBLIC).resolve("localhost")
    assert await GuardedResolver(Reach.PRIVATE).resolve("localhost")


async def test_a_proxy_from_the_environment_is_used(serve, monkeypatch):
    seen = []
    monkeypatch.setenv("http_proxy", await serve(answering({"text": "via proxy"}, seen=seen)))
    async with Relay.load(manifest("http://api.example")) as relay:
        assert (await relay.execute("!api go")).text == "via proxy"
    assert seen[0].host == "api.example"


async def test_cookies_are_never_replayed(call):
    seen = []
    await call(answering({"headers": {"Set-Cookie": "id=ann"}}, seen=seen), times=2)
    assert "Cookie" not in seen[1].headers


@pytest.mark.parametrize(
    "echo", [KEY, quote(KEY, safe=""), json.dumps(KEY)[1:-1], html.escape(KEY)]
)
async def test_an_echoed_key_is_masked(call, echo):
    result = await call(answering({"status": 401, "text": f"Bad key {echo}."}), plugin=KEYED)
    assert result.text == "HTTP 401 Unauthorized: Bad key ***."


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ({"text": " a\r\n\n{b} "}, " a\r\n\n{b} "),
        ({"status": 204}, "Success (HTTP 204 No Content, no content)."),
        ({"text": "café", "charset": "latin-1"}, "café"),
        ({"body": b"hi", "headers": {"Content-Type": "text/plain; charset=zip"}}, "hi"),
        (
            {"text": '{"a": "é", "b": {"c": 1}}', "content_type": "application/json"},
            "a: é\nb.c: 1",
        ),
        ({"text": "{oops", "content_type": "application/json"}, "{oops"),
        ({"text": "[" * 5000, "content_type": "application/json"}, "[" * 5000),
    ],
    ids=range(7),
)
async def test_replies_as_text(call, reply, text):
    result = await call(answering(reply))
    assert result.status == "ok"
    assert result.text == text


async def test_a_slow_plugin_does_not_starve_another_on_its_host(serve):
    waiting, release = [], asyncio.Event()

    async def handler(request):
        if request.path == "/slow":
            waiting.append(request)
            await release.wait()
        return web.Response(text="ok")

    url = await serve(handler)
    async with Relay.load(
        manifest(url), manifest(url, plugin={"name": "slow"}, endpoint="/slow")
    ) as relay:
        slow = asyncio.gather(*(relay.execute("!slow go") for _ in range(200)))
        while len(waiting) < 64:
            await asyncio.sleep(0.01)
        assert (await relay.execute("!api go")).status == "ok"
        assert len(waiting) == 64
        release.set()
        assert {result.status for result in await slow} == {"ok"}
