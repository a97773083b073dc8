"""Calls to a remote server, over each transport, and all that can become of them."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest
from starlette.responses import HTMLResponse, RedirectResponse, Response

from relay import Relay
from relay.limits import Limits
from tests.support.remote_mcp import RemoteServer

KINDS = ["sessions", "json", "stateless", "newest", "sse"]
every_kind = pytest.mark.parametrize("kind", KINDS)
COMMANDS = [
    {"name": "echo", "effect": "read", "args": [{"name": "text"}]},
    {"name": "fill", "effect": "read", "args": [{"name": "size", "type": "integer"}]},
    {"name": "save"},
]


def manifest(url, mcp="http"):
    return {"name": "remote", "apiURL": url, "mcp": mcp, "commands": COMMANDS}


@pytest.fixture
async def opened(start):
    """A server of that kind, and a relay that has already made a call to it."""
    async with AsyncExitStack() as stack:

        async def opened(kind="sessions", **limits):
            server = await start(RemoteServer(kind))
            relay = Relay.load(manifest(server.url), limits=Limits(**limits))
            await stack.enter_async_context(relay)
            assert (await relay.execute("!remote echo text=hello")).text == "hello"
            return server, relay

        yield opened


async def save(relay):
    return await relay.execute("!remote save", approve=True)


@every_kind
async def test_calls_at_once_get_their_own_answers(opened, kind):
    _, relay = await opened(kind)
    results = await asyncio.gather(*(relay.execute(f"!remote echo text=n{n}") for n in range(8)))
    assert [result.text for result in results] == [f"n{n}" for n in range(8)]


async def test_calls_share_one_session(opened):
    server, relay = await opened()
    await save(relay)
    assert len({headers["mcp-session-id"] for headers in server.sent("tools/call")}) == 1


async def test_the_newest_revision_needs_no_handshake(opened):
    server, _ = await opened("newest")
    assert server.sent("tools/call")[0]["mcp-protocol-version"] == "2026-07-28"
    assert not server.sent("initialize")


async def test_a_manifest_can_name_the_older_transport(start):
    server = await start(RemoteServer("sse"))
    async with Relay.load(manifest(server.url, "sse")) as relay:
        assert (await save(relay)).text == "Saved"
    assert not server.sent("server/discover")


async def test_a_write_to_a_forgotten_session_is_done_once_in_a_new_one(opened):
    server, relay = await opened()
    server.forget_sessions()
    assert (await save(relay)).status == "ok"
    assert server.saved == 1
    assert len(server.sent("initialize")) == 2


@every_kind
async def test_a_write_whose_answer_is_lost_is_unknown_and_not_sent_again(opened, kind):
    server, relay = await opened(kind)
    server.loses_answers = True
    assert (await save(relay)).status == "unknown"
    server.loses_answers = False
    assert (await relay.execute("!remote echo text=back")).text == "back"
    assert server.saved == 1


async def test_a_read_whose_answer_is_lost_has_failed(opened):
    server, relay = await opened()
    server.loses_answers = True
    assert (await relay.execute("!remote echo text=hello")).status == "failed"


async def test_a_write_whose_stream_cannot_be_resumed_is_unknown_and_not_sent_again(opened):
    server, relay = await opened()

    async def begin_and_forget(*request):
        server.forget_sessions()
        await Response("id: 1\nretry: 1\ndata:\n\n", media_type="text/event-stream")(*request)

    server.instead["tools/call"] = begin_and_forget
    assert (await save(relay)).status == "unknown"
    assert server.saved == 0


@every_kind
@pytest.mark.parametrize(("code", "status"), [(429, "failed"), (502, "unknown")])
async def test_a_refused_write_tells_the_status_and_the_next_one_works(opened, kind, code, status):
    server, relay = await opened(kind)
    server.instead["tools/call"] = Response(status_code=code)
    result = await save(relay)
    assert result.status == status
    assert f"remote answered HTTP {code}" in result.text
    assert (await save(relay)).status == "ok"
    assert server.saved == 1


async def test_a_write_that_takes_too_long_is_unknown(opened):
    server, _ = await opened()
    server.instead["tools/call"] = lambda *_: asyncio.Future()
    document = manifest(server.url) | {"commands": [{"name": "save", "timeout": 0.2}]}
    async with Relay.load(document) as relay:
        result = await save(relay)
    assert result.status == "unknown"
    assert "did not answer within 0.2 s" in result.text


@pytest.mark.parametrize("kind", ["stateless", "newest", "sse"])
async def test_a_write_to_a_server_that_has_gone_has_failed(kind):
    async with AsyncExitStack() as stack:
        async with RemoteServer(kind).running() as server:
            relay = await stack.enter_async_context(Relay.load(manifest(server.url)))
            await save(relay)
        await asyncio.sleep(0.1)
        result = await save(relay)
    assert result.status == "failed"
    assert f"Could not connect to {server.authority}" in result.text


async def test_a_connection_that_hangs_while_it_opens_is_opened_anew(start):
    server = await start(RemoteServer())
    server.instead["initialize"] = lambda *_: asyncio.Future()
    async with Relay.load(manifest(server.url), limits=Limits(timeout=2)) as relay:
        assert "did not answer within 2 s" in (await save(relay)).text
        assert (await save(relay)).status == "ok"


async def test_a_page_is_no_server(start):
    server = await start(RemoteServer())
    server.instead = dict.fromkeys(["server/discover", "initialize"], HTMLResponse("<p>Hello"))
    async with Relay.load(manifest(server.url)) as relay:
        result = await save(relay)
    assert result.status == "failed"
    assert "text/html" in result.text


async def test_a_write_that_is_answered_with_a_page_is_unknown(opened):
    server, relay = await opened()
    server.instead["tools/call"] = HTMLResponse("<p>Hello")
    assert (await save(relay)).status == "unknown"


@every_kind
async def test_a_reply_past_the_limit_is_refused_and_the_next_call_works(opened, kind):
    _, relay = await opened(kind, reply_bytes=20_000)
    result = await relay.execute("!remote fill size=200000")
    assert result.status == "failed"
    assert "limit `reply_bytes`" in result.text
    assert (await relay.execute("!remote fill size=3")).text == "xxx"


async def test_a_private_address_that_the_operator_did_not_write_is_not_contacted(start, connect):
    server, client = await start(RemoteServer()), await connect()
    draft = {"manifest": json.dumps(manifest(server.url)), "call": "!remote echo text=hello"}
    result = (await client.post("/drafts/call", json=draft)).json()
    assert f"{server.authority} is not a public" in result["text"]
    assert server.requests == []


async def test_a_redirect_within_the_server_is_followed(opened):
    server, relay = await opened()
    server.instead["tools/call"] = RedirectResponse("/mcp/", 307)
    assert (await save(relay)).status == "ok"
    assert server.saved == 1


@every_kind
async def test_a_redirect_to_another_server_is_not_followed(opened, start, kind):
    (server, relay), other = await opened(kind), await start(RemoteServer())
    server.instead["tools/call"] = RedirectResponse(other.url, 307)
    result = await save(relay)
    assert result.status == "failed"
    assert f"redirects to {other.url}" in result.text
    assert other.requests == []


async def test_a_write_that_is_answered_with_see_other_is_unknown(opened):
    server, relay = await opened()
    server.instead["tools/call"] = RedirectResponse("/mcp/", 303)
    assert (await save(relay)).status == "unknown"


async def test_the_older_transport_posts_to_no_other_server(start):
    server, other = await start(RemoteServer("sse")), await start(RemoteServer("sse"))
    event = f"event: endpoint\ndata: {other.origin}/messages\n\n"
    server.instead[None] = Response(event, media_type="text/event-stream")
    async with Relay.load(manifest(server.url, "sse"), limits=Limits(timeout=1)) as relay:
        assert (await save(relay)).status == "failed"
    assert other.requests == []
