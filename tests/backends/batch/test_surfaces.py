"""Steps, `each` and `all` through every way in."""

import json

import httpx
import httpx2
import pytest

from relay import Assistant, Relay, ToolCall
from relay.service.config import Config
from relay.testing import ScriptedModel
from relay.web import create_app
from relay.web.app import build_app
from tests.backends.batch.test_each import closed, each, handle_in
from tests.support import KEY, OWNER, chat_server, manifest, routes
from tests.support.commands import cli
from tests.support.desk import desk_manifest
from tests.support.mcp_client import answering, over_http

EACH = {"call": "desk close", "items": [{"id": 1}, {"id": 2}]}
PLANNER = {"name": "planner", "description": "Plans", "plugins": ["desk"], "asPlugin": True}


@pytest.fixture(autouse=True)
def desk_file(desk, tmp_path):
    (tmp_path / "desk.json").write_text(json.dumps(desk_manifest(desk.url)))


def mcp_client(*actions, app=None, asked=None):
    app = app or create_app("desk.json", model=ScriptedModel(), api_key=KEY)
    options = {"elicitation_callback": answering(*actions, asked=asked)} if actions else {}
    return over_http("http://localhost", httpx2.ASGITransport(app), **options)


async def test_the_command_line_sends_only_with_approval(desk):
    line = each("add-tag tag=x", [2, 4], "ticket")
    assert (await cli("call", "-p", "desk.json", line)).code != 0
    assert desk.writes == []
    assert "2 of 2 done" in (await cli("call", "-p", "desk.json", "--yes", line)).out
    assert desk.tickets[4]["tags"] == ["x"]


async def test_a_native_call_takes_a_handle_for_its_items(relay, desk):
    handle = handle_in((await relay.execute("!desk list")).text)
    arguments = {**EACH, "items": handle, "path": "[:2].{id: id}"}
    model = ScriptedModel([ToolCall("c", "commands__each", json.dumps(arguments))], "Done.")
    await Assistant(model, relay, calls="native").ask("Go", approve=True)
    assert desk.writes == closed(1, 2)


async def test_chat_completions_asks_once_for_each_round(desk):
    model = ScriptedModel(each("file tag=t", "ab", "title"), "Done.")
    transport = httpx.ASGITransport(create_app("desk.json", model=model, api_key=KEY))
    history = []
    async with httpx.AsyncClient(transport=transport, headers=OWNER) as client:
        for text in ("Go", "yes", "yes"):
            history.append({"role": "user", "content": text})
            body = {"model": "relay", "messages": history}
            reply = await client.post("http://localhost/v1/chat/completions", json=body)
            history.append(reply.json()["choices"][0]["message"])
    assert "2 requests:" in history[1]["content"]
    assert history[-1]["content"] == "Done."
    assert desk.writes == [*["POST /tickets"] * 2, "PATCH /tickets/41", "PATCH /tickets/42"]


async def test_mcp_asks_once_for_many_items(desk):
    asked = []
    async with mcp_client("accept", asked=asked) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        await client.call_tool("commands__each", EACH)
    assert tools["commands__each"].annotations.open_world_hint
    assert "2 requests:" in asked[0]
    assert desk.writes == closed(1, 2)


async def test_mcp_does_not_say_that_the_user_declined_what_nobody_asked(desk):
    async with mcp_client("accept") as client:
        result = await client.call_tool("desk__file", {"title": "x", "tag": "y"})
    assert "it needs another approval" in result.content[0].text
    assert desk.writes == ["POST /tickets"]


async def test_a_client_that_confirms_cannot_pass_private_data_within_call(desk, tmp_path):
    diary = manifest(desk.url, endpoint="/tickets", plugin={"private": True})
    (tmp_path / "api.json").write_text(json.dumps(diary))
    config = Config(plugins=["desk.json", "api.json"], client_confirms=True)
    async with mcp_client(app=build_app(config, KEY, ScriptedModel())) as client:
        handle = handle_in((await client.call_tool("api__go")).content[0].text)
        result = await client.call_tool("commands__all", {"call": f"desk get id={handle}#/0/id"})
    assert result.is_error
    assert desk.requests == ["GET /tickets"]


async def test_an_inner_assistant_pauses_once_for_many_items(relay_with, desk):
    model = ScriptedModel('!planner ask request="Close them"', each("close", [1, 2, 3]), "A", "B")
    helper = Assistant(model, await relay_with(others=[PLANNER]))
    turn = await helper.ask("Go")
    turn = await helper.ask(turn.approval.allow(skip=[0]), turn.conversation)
    assert turn.status == "done"
    assert desk.writes == closed(2, 3)


async def test_another_process_goes_on_with_a_stored_call(connect, desk):
    first = await connect(each("file tag=t", "ab", "title"), plugins=["desk.json"])
    turn = await routes.say(first, "Go")
    for _ in range(2):
        client = await connect("Done.", plugins=["desk.json"])
        decided = await client.post(f"/approvals/{turn['approval']['id']}", json={"approve": True})
        turn = decided.json()
    assert turn["text"].endswith("Done.")
    assert desk.writes == [*["POST /tickets"] * 2, "PATCH /tickets/41", "PATCH /tickets/42"]


async def test_rows_are_unticked_through_another_relay(launch, serve, desk, tmp_path):
    (tmp_path / "planner.json").write_text(json.dumps(PLANNER))
    theirs = await serve(chat_server(each("close", [1, 2, 3]), "Closed."))
    model = "--model", "m", "--base-url", theirs
    far = await launch("-p", "planner.json", "-p", "desk.json", *model, RELAY_HOME="far")
    async with routes.client_of(far) as there:
        remote = (await there.get("/assistants/planner/manifest")).json()
    async with Relay.load(remote, secrets={"planner": {"token": KEY}}) as relay:
        helper = Assistant(ScriptedModel("!planner ask request=Close", "Done."), relay)
        turn = await helper.ask("Go")
        turn = await helper.ask(turn.approval.allow(skip=[1]), turn.conversation)
    assert turn.status == "done"
    assert desk.writes == closed(1, 3)
