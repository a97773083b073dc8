"""Replies that never end, over real sockets on loopback."""

import asyncio

import pytest
from aiohttp import web

from relay import Limits, Relay
from tests.support import manifest

EVENTS, LINES, KEY = "text/event-stream", "application/x-ndjson", "a-key-0123456789"
PARTIAL = "This is a partial reply: what had arrived in full."
TIMED_OUT = "The call timed out after 0.5 s (limit `timeout`)."


@pytest.fixture
def call(serve):
    async def call(kind, body, *, status=200, headers=None, most=10**6, drop=False, **command):
        async def handler(request):
            response = web.StreamResponse(
                status=status, headers={"Content-Type": kind, **(headers or {})}
            )
            await response.prepare(request)
            await response.write(body)
            if drop:
                await asyncio.sleep(0.1)
                request.transport.close()
            await asyncio.Event().wait()

        auth = {"auth": {"type": "bearer"}}
        document = manifest(await serve(handler), plugin=auth, **{"timeout": 0.5, **command})
        secrets, limits = {"api": {"token": KEY}}, Limits(reply_bytes=most)
        async with Relay.load(document, secrets=secrets, limits=limits) as relay:
            return await relay.execute("!api go", approve=True)

    return call


@pytest.mark.parametrize(
    ("kind", "body", "text"),
    [
        (EVENTS, b"data: 1\n\ndata: 2\n\ndata: 3\ndata: 4", "data: 1\n\ndata: 2\n\n"),
        (EVENTS, b"data: 1\r\n\r\ndata: 2\r\n", "data: 1\r\n\r\n"),
        (LINES, b'{"n": 1}\n{"n": 2}\n{"n": 3', "n\n1\n2"),
        ("application/json", b'{"n": 1}\n{"n": 2}\n{"n', '{"n": 1}\n{"n": 2}\n'),
        ("text/plain", "日本語".encode()[:-1], "日本"),
        ("text/plain; charset=latin-1", b"caf\xe9\n", "café\n"),
        ("text/plain", f"{KEY} and {KEY[:-1]}".encode(), "*** and "),
    ],
)
async def test_an_open_stream_gives_what_arrived_in_full(call, kind, body, text):
    result = await call(kind, body)
    assert result.status == "ok"
    assert result.text == f"{text}\n\n{PARTIAL} {TIMED_OUT}"


@pytest.mark.parametrize(
    ("kind", "body", "headers"),
    [
        (EVENTS, b"data: 1", {}),
        ("application/json", b'[\n{"n": 1},\n', {}),
        ("application/zip", b"PK one\n", {}),
        ("text/csv", b"a,b\n", {"Content-Length": "99"}),
    ],
)
async def test_half_an_event_or_half_a_file_is_a_failure(call, kind, body, headers):
    result = await call(kind, body, headers=headers)
    assert result.status == "failed"
    assert result.text == TIMED_OUT


async def test_a_stream_is_read_up_to_the_size_limit(call):
    result = await call(EVENTS, b"data: 1\n\n" * 99, most=20, timeout=20)
    assert result.text.startswith(f"data: 1\n\ndata: 1\n\n\n\n{PARTIAL}")
    assert "`reply_bytes`" in result.text


async def test_a_stream_that_breaks_off_gives_what_arrived(call):
    result = await call(EVENTS, b"data: 1\n\n", drop=True, timeout=20)
    assert result.text.startswith(f"data: 1\n\n\n\n{PARTIAL} No complete answer")


async def test_a_stream_over_the_budget_is_still_marked(call):
    result = await call(EVENTS, b"data: 1\n\n" * 9999)
    assert "!assets read" in result.text
    assert result.text.endswith(f"{PARTIAL} {TIMED_OUT}")


@pytest.mark.parametrize("body", [b"data: 40%\n\n", b""])
async def test_a_write_whose_stream_is_cut_is_unknown(call, body):
    result = await call(EVENTS, body, method="POST")
    assert result.status == "unknown"
    assert result.text.startswith(body.decode())
    assert "Do not repeat it" in result.text


@pytest.mark.parametrize("kind", [EVENTS, "application/json"])
async def test_a_201_whose_body_is_cut_is_a_success_with_its_location(call, kind):
    headers = {"Location": "/jobs/7"}
    result = await call(kind, b"data: 1\n\n", status=201, headers=headers, method="POST")
    assert result.status == "ok"
    assert "Location: /jobs/7" in result.text


async def test_an_error_that_stays_open_gives_its_message(call):
    result = await call("text/plain", b"No such log\n", status=404)
    assert result.status == "failed"
    assert result.text.startswith("HTTP 404 Not Found: No such log")


@pytest.mark.parametrize(
    ("kind", "body"), [(LINES, b'{"n": 1, "pin": 4711}\n{'), (EVENTS, b'data: {"pin": 4711}\n\n')]
)
async def test_a_stream_shows_no_hidden_field(call, kind, body):
    result = await call(kind, body, response={"hide": ["pin"]})
    assert PARTIAL in result.text
    assert "4711" not in result.text
