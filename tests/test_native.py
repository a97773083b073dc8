"""Commands as native tools, and the other ways to embed the relay."""

import json
import re

import pytest
from starlette.responses import PlainTextResponse

from relay import (
    Assistant,
    Call,
    Caller,
    CutOff,
    ManifestError,
    Prose,
    Relay,
    RemoteModel,
    ToolCall,
)
from relay.testing import ScriptedModel
from tests.support import chat_server, manifest, sent
from tests.test_catalog import big

ADD = ToolCall("c1", "notes__add", '{"title": "Tea", "stars": "3", "text": null}')


def test_names_are_legal_distinct_and_stable():
    names = ["a.b", "a_b", "x" * 100 + "1", "x" * 100 + "2"]
    plugin = manifest(
        plugin={
            "name": "1up",
            "commands": [{"name": n, "method": "GET", "endpoint": "/"} for n in names],
        }
    )
    relay = Relay.load(plugin)
    tools = [tool["name"] for tool in relay.tools("anthropic")][:4]
    assert all(re.fullmatch(r"[A-Za-z][\w-]{0,63}", name) for name in tools)
    assert [relay.tool_call(name, {}).command for name in tools] == names
    assert set(tools) < {tool["function"]["name"] for tool in Relay.load(plugin, "tasks").tools()}


async def test_a_large_catalog_is_a_search_and_a_call_tool(load):
    relay = load(big())
    assert [tool["name"] for tool in relay.tools("anthropic")][-2:] == [
        "commands__search",
        "commands__call",
    ]
    found = await relay.execute(relay.tool_call("commands__search", {"query": "invoices"}))
    assert "!api listInvoices" in found.text
    assert (
        await relay.execute(
            relay.tool_call("commands__call", {"plugin": "api", "command": "listInvoices"})
        )
    ).text == "ok"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("notes__ad", "{}"),
        ("notes__add", '{"title": '),
        ("notes__add", "[" * 9999),
        ("notes__add", '{"title": NaN}'),
        ("commands__call", "3"),
        ("commands__call", "{}"),
    ],
    ids=range(6),
)
async def test_a_malformed_tool_call_is_a_result(relay, name, arguments):
    assert (await relay.execute(relay.tool_call(name, arguments), approve=True)).status == "invalid"


async def test_deltas_without_an_index_and_a_signature_that_goes_back(relay, api, serve):
    def delta(**call):
        return {"choices": [{"delta": {"tool_calls": [call]}}]}

    first = [
        *"<think>!notes get 9</think>",
        delta(
            id="a",
            function={"name": "notes__get", "arguments": '{"id"'},
            extra_content={"sig": "x"},
        ),
        delta(function={"arguments": ': "1"}'}),
        delta(function={"name": "notes__get", "arguments": '{"id": "2"}'}),
        {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}},
    ]
    seen = []
    async with RemoteModel(
        "m", base_url=await serve(chat_server(first, "!notes get 3", seen=seen))
    ) as model:
        turn = await Assistant(model, relay, calls="native").ask("Read")
    assert (turn.text, [request.url.path[-1] for request in sent(api)]) == (
        "!notes get 3",
        ["1", "2"],
    )
    called, *results = seen[1]["messages"][-3:]
    assert called["tool_calls"][0]["extra_content"] == {"sig": "x"}
    assert [r["tool_call_id"] for r in results] == [call["id"] for call in called["tool_calls"]]


async def test_repeats_limits_and_cuts_hold_for_native_calls(relay, api):
    turn = await Assistant(ScriptedModel(*[[ADD]] * 5), relay, calls="native").ask(
        "Go", approve=True
    )
    assert (turn.status, [json.loads(r.content) for r in sent(api)]) == (
        "repeating",
        [{"title": "Tea", "stars": 3}],
    )
    cut = await Assistant(ScriptedModel([ADD, CutOff()], "Hm."), relay, calls="native").ask(
        "Go", approve=True
    )
    assert (cut.results[0].status, len(sent(api))) == ("invalid", 1)
    reads = ([ToolCall("c", "notes__get", f'{{"id": "{n}"}}')] for n in range(12))
    assistant = Assistant(ScriptedModel(*reads, "Done."), relay, calls="native")
    stopped = await assistant.ask("Go")
    assert (stopped.status, (await assistant.ask(None, stopped.conversation)).text) == (
        "step_limit",
        "Done.",
    )


async def test_the_filter_gives_prose_then_calls_and_stops_reading(relay):
    async def chunks():
        for chunk in ("Look", None, "ing.\n!notes g", "et 1\nIt says so"):
            yield chunk
        pytest.fail("read past an invented result")

    events = [event async for event in relay.filter(chunks())]
    assert events == [Prose("Look"), Prose("ing."), Call("notes", "get", {"id": "1"})]


async def test_a_hosts_app_is_a_plugin_without_a_socket():
    async def shop(scope, receive, send):
        users = [value for name, value in scope["headers"] if name == b"relay-user"]
        await PlainTextResponse(b",".join(users))(scope, receive, send)

    plugin = manifest("builtin:shop", args=[{"name": "relay-user", "in": "header"}])
    relay = Relay.load(plugin, apps={"shop": shop})
    assert (await relay.execute("!api go relay-user=root", caller=Caller(user="ada"))).text == "ada"
    with pytest.raises(ManifestError):
        Relay.load(plugin)
