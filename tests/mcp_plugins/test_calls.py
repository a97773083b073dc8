"""A tool is called as any other command is."""

import asyncio
import base64
import json

import pytest

from relay import Limits
from tests.mcp_plugins.conftest import READ, TEXT
from tests.support.commands import cli, succeed
from tests.support.tool_server import write_servers

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def text(words):
    return {"type": "text", "text": words}


@pytest.fixture(params=["stdio", "old stdio", "/mcp", "/stateless", "/sessions", "/sse"])
def entry(request, shop):
    shop.is_old = request.param == "old stdio"
    return shop.program() if "stdio" in request.param else {"url": shop.origin + request.param}


async def test_each_transport_in_the_library(opened, shop, entry):
    relay = opened(shop=entry)
    assert "Find a product\n!shop find [query=<text>]" in relay.prompt()
    assert (await relay.execute("!shop find tea")).text == "Tea"
    assert (await relay.execute("!shop order 2", approve=True)).text == "Ordered"
    assert shop.calls == [("find", {"query": "tea"}), ("order", {"n": 2})]


async def test_each_transport_in_the_terminal(entry):
    assert (await succeed("call", "-p", write_servers(shop=entry), "shop find")).out == "Tea\n"


async def test_a_write_without_an_answer_is_unknown_and_sent_once(opened, shop, entry):
    shop.tool("order", lambda: asyncio.sleep(60))
    relay = opened({"limits": Limits(timeout=1.5)}, shop=entry)
    assert (await relay.execute("!shop order", approve=True)).status == "unknown"
    assert (await relay.execute("!shop find")).status == "ok"
    assert [name for name, _ in shop.calls] == ["order", "find"]


async def test_headers_are_sent_and_masked(opened, shop):
    shop.tool("find", "Bad key sesame-1", hints=READ)
    entry = {"url": f"{shop.origin}/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
    relay = opened({"environ": {"KEY": "sesame-1"}}, shop=entry)
    assert (await relay.execute("!shop find")).text == "Bad key ***"
    assert {one["authorization"] for one in shop.headers} == {"Bearer sesame-1"}


async def test_a_secret_in_a_description_or_an_error_is_masked(opened, shop):
    failure = {"content": [text("No sesame-1")], "isError": True}
    shop.tool("find", failure, about="Uses sesame-1", hints=READ)
    relay = opened(shop=shop.program(env={"API_KEY": "sesame-1"}))
    assert "Uses ***" in relay.prompt()
    assert (await relay.execute("!shop find")).text == "The tool failed: No ***"


@pytest.mark.parametrize(
    ("hints", "effect"),
    [
        (None, "write"),
        ({"idempotentHint": True}, "write"),
        ({"readOnlyHint": False, "destructiveHint": True}, "destructive"),
        (READ, "read"),
    ],
)
async def test_a_tool_is_a_read_only_if_its_server_says_so(opened, shop, hints, effect):
    shop.tool("get_list", hints=hints)
    result = await opened(shop=shop.program()).execute("!shop get_list")
    assert result.request.effect == effect
    assert len(shop.calls) == (1 if effect == "read" else 0)


@pytest.mark.parametrize(
    ("line", "words"),
    [("order", "`n`"), ("order n=10", "at most 9"), ("order n=1 m=2", "is not an argument")],
)
async def test_arguments_are_checked_before_they_are_sent(opened, shop, line, words):
    result = await opened(shop=shop.program()).execute(f"!shop {line}", approve=True)
    assert words in result.text
    assert shop.calls == []


async def test_a_dry_run_and_an_unapproved_write_send_nothing(shop):
    options = "call", "-p", write_servers(shop=shop.program()), "shop order 2"
    assert '#order\n\n{"n":2}' in (await succeed(*options, "--dry-run")).out
    assert (await cli(*options)).code == 1
    assert shop.calls == []


@pytest.mark.parametrize(
    "names", [["a.b", "a/b", "a b"], ["get-x", "get_x", "getX"], ["検索", "-", "9", "x" * 300]]
)
async def test_every_tool_is_reached_whatever_its_name(opened, tool_server, names):
    for name in names:
        tool_server.tool(name, hints=READ)
    relay = opened(shop=tool_server.program())
    for line in relay.prompt().splitlines():
        if line.startswith("!shop"):
            await relay.execute(line)
    for tool in relay.tools():
        await relay.execute(relay.tool_call(tool["function"]["name"], {}))
    assert [name for name, _ in tool_server.calls] == names * 2


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"properties": {"a b": TEXT, "a_b": TEXT}}, {"a b": "x"}),
        ({"properties": {"a": {"type": ["string", "null"]}}}, {"a": None}),
        ({"properties": {"a": True}}, {"a": [1, {"b": None}]}),
        ({"properties": {"a": {"type": "string", "pattern": "(?<"}}}, {"a": "007"}),
        ({"properties": {"a": {"type": "string", "format": "file"}}}, {"a": "notes.txt"}),
        ({"properties": {"a": {"type": "integer", "format": "unix-time"}}}, {"a": 5}),
        ({"properties": {"a": {"type": "string", "default": "x"}}}, {}),
        ({"properties": {"a": {"type": "integer"}}}, {"a": 2**63 + 1}),
        ({"properties": {"a": {"$ref": "#"}, "b": TEXT}}, {"a": {"a": {"b": "x"}}}),
        ({"properties": {"a": {"$ref": "other.json"}}}, {"a": 1}),
        ({"properties": {"b": TEXT}, "required": ["a"]}, {"a": "x"}),
        ({"anyOf": [{"properties": {"a": TEXT}, "required": ["a"]}]}, {"a": "x"}),
    ],
)
async def test_valid_arguments_arrive_as_they_were_written(opened, tool_server, schema, arguments):
    tool_server.tool("go", hints=READ, schema=schema)
    relay = opened(shop=tool_server.program())
    written = {name.replace(" ", "_"): value for name, value in arguments.items()}
    result = await relay.execute(relay.tool_call("shop__go", written))
    assert tool_server.calls == [("go", arguments)], result.text


async def test_many_tools_are_found_by_search(opened, shop):
    for n in range(300):
        shop.tool(f"thing{n}", about="Count the things of a kind that the warehouse holds. " * 2)
    shop.tool("bills", about="Show the invoices of a customer")
    relay = opened(shop=shop.program())
    assert "invoices" not in relay.prompt()
    assert "!shop bills" in relay.offer("Which invoices are open?")


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (json.dumps({"price": 2, "name": "Tea"}, indent=2), "price: 2\nname: Tea"),
        ('{"price": 1.10000000000000000001}', "price: 1.10000000000000000001"),
        ("[FILE] a.txt", "[FILE] a.txt"),
        ("<html><b>Tea</b></html>", "<html><b>Tea</b></html>"),
        ({}, "Success (no content)."),
        ({"structuredContent": {"price": 2}}, "price: 2"),
        ({"content": [text("Tea")], "structuredContent": {"result": "Tea"}}, "Tea"),
        ({"content": [text("Tea")], "structuredContent": {"content": [text("Tea")]}}, "Tea"),
        ({"content": [text("Found")], "structuredContent": {"ids": []}}, "Found\nids: []"),
        (
            {"content": [text("Found")], "structuredContent": {"event": {"type": "sale"}}},
            "Found\nevent.type: sale",
        ),
    ],
)
async def test_a_result_is_shaped(opened, shop, reply, shown):
    shop.tool("find", reply, hints=READ)
    assert (await opened(shop=shop.program()).execute("!shop find")).text == shown


async def test_images_and_resources_become_assets(opened, shop):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    note = {"type": "resource", "resource": {"uri": "shop://a/note.txt", "text": "Green tea"}}
    shop.tool("find", {"content": [image, note]}, hints=READ, query=TEXT)
    relay = opened(shop=shop.program())
    result = await relay.execute("!shop find")
    assert [asset.data for asset in result.assets] == [PNG, b"Green tea"]
    await relay.execute(f"!shop find query={result.assets[1].handle}")
    assert shop.calls[-1] == ("find", {"query": "Green tea"})


@pytest.mark.parametrize("is_structured", [False, True])
async def test_the_limits_hold(opened, shop, is_structured):
    def reply(n):
        return {"structuredContent": {"a": "tea " * n}} if is_structured else "tea " * n

    shop.tool("find", reply, hints=READ, n={"type": "integer"})
    relay = opened({"limits": Limits(budget=500, reply_bytes=20_000)}, shop=shop.program())
    assert len((await relay.execute("!shop find 2000")).text) <= 500
    assert "`reply_bytes`" in (await relay.execute("!shop find 6000")).text
