"""An MCP server's question to the user, on every way into Relay."""

import asyncio
import json
import os
import sys
from pathlib import Path

import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from relay import Assistant, Relay
from relay.cli import terminal
from relay.testing import ScriptedModel
from tests.support import KEY, chat_server
from tests.support.asking_server import STATE
from tests.support.commands import cli
from tests.support.mcp_client import over_http
from tests.support.routes import client_of, say

ADA = {"name": "Ada", "guests": 2}
either_revision = pytest.mark.parametrize("revision", ["new", "old"])


async def decide(client, turn, **body):
    return await client.post(f"/approvals/{turn['approval']['id']}", json=body)


async def answer(client, turn, **answers):
    return await decide(client, turn, approve=True, answers=answers)


async def booking(client, **more):
    """A write that was approved, and now waits for an answer."""
    turn = await say(client, "!inn book")
    return {**(await decide(client, turn, approve=True, **more)).json(), "path": turn["path"]}


@either_revision
async def test_an_answer_reaches_the_server_with_its_types(connect, inn, revision):
    client = await connect(plugins=[inn.listed(revision)])
    turn = await booking(client)
    assert turn["approval"]["form"]["message"] == "Who is it for?"
    done = await answer(client, turn, name="007", guests="4", outside=False, meal="lunch")
    assert done.json()["text"] == "Heard: accept"
    assert inn.answers == [{"name": "007", "guests": 4, "outside": False, "meal": "lunch"}]
    assert inn.bookings == 1


@either_revision
async def test_declining_tells_only_the_model_why(connect, inn, revision):
    client = await connect(plugins=[inn.listed(revision)])
    done = await decide(client, await booking(client), approve=False, reason="Private")
    assert "Their reason: Private" in done.json()["text"]
    assert inn.answers == ["decline"]


async def test_a_faulty_answer_leaves_the_question_open(connect, inn):
    inn.form = {**inn.form, "properties": {**inn.form["properties"], "tip": {"type": "number"}}}
    client = await connect(plugins=[inn.listed()])
    turn = await booking(client)
    for answers, words in (
        ({}, "needs `name`"),
        ({"name": "A"}, "`name` must have at least 2"),
        ({"name": "Ada", "guests": 0}, "`guests` must be at least 1"),
        ({"name": "Ada", "guests": 1.5}, "`guests` must be a whole number"),
        ({"name": "Ada", "meal": "tea"}, "must be one of lunch, dinner"),
        ({"name": "Ada", "age": 3}, "no field `age`"),
        ({"name": {"first": "Ada"}}, "`name` must be text"),
        ({"name": "\ud800\ud800"}, "`name` must be text"),
        ({"name": "Ada", "tip": float("nan")}, "`tip` must be"),
        ({"name": "Ada", "tip": "0.12345678901234567890123"}, "more digits"),
    ):
        refusal = await client.post(
            f"/approvals/{turn['approval']['id']}",
            content=json.dumps({"approve": True, "answers": answers}),
            headers={"Content-Type": "application/json"},
        )
        assert refusal.status_code == 400, answers
        assert words in refusal.json()["error"]
    await answer(client, turn, name="Ada")
    assert inn.answers == [ADA]


async def test_neither_a_yes_nor_a_standing_permission_answers(connect, inn):
    inn.form = {**inn.form, "required": []}
    client = await connect(plugins=[inn.listed()])
    turn = await booking(client, always=True)
    assert (await decide(client, turn, approve=True, always=True)).status_code == 400
    assert (await say(client, "!inn book"))["approval"]["form"]
    assert inn.answers == []


async def test_answers_do_not_approve_a_write(connect, inn):
    client = await connect(plugins=[inn.listed()])
    assert (await answer(client, await say(client, "!inn book"), name="Ada")).status_code == 400
    assert inn.bookings == 0


async def test_no_client_is_shown_the_servers_state_or_a_secret(connect, inn):
    inn.message = "Use s3cret-value?"
    inn.form = {
        "type": "object",
        "properties": {"key": {"type": "string", "title": "s3cret-value"}},
    }
    client = await connect(plugins=[inn.listed(headers={"X-Token": "s3cret-value"})])
    turn = await booking(client)
    ends = ("", "/events?follow=false", "/export?format=json")
    shown = json.dumps(turn) + "".join([(await client.get(turn["path"] + e)).text for e in ends])
    assert STATE not in shown
    assert "s3cret-value" not in shown


@either_revision
async def test_of_two_answers_one_counts(connect, inn, revision):
    client = await connect(plugins=[inn.listed(revision)])
    turn = await booking(client)
    replies = await asyncio.gather(*(answer(client, turn, name="Ada") for _ in range(2)))
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert inn.answers == [ADA]


async def test_an_answer_after_the_user_moved_on_is_refused(connect, inn):
    client = await connect(plugins=[inn.listed("old")])
    turn = await booking(client)
    moved = await client.post(f"{turn['path']}/messages", json={"text": "!inn menu"})
    assert moved.json()["text"] == "Soup"
    assert (await answer(client, turn, name="Ada")).status_code == 409
    messages = (await client.get(turn["path"])).json()["messages"]
    assert [one["status"] for one in messages if one["kind"] == "outcome"] == ["unknown", "ok"]


async def test_an_answer_after_the_wait_has_ended(connect, inn, monkeypatch):
    monkeypatch.setattr("relay.backends.mcp.questions._ANSWER_SECONDS", 0.2)
    client = await connect(plugins=[inn.listed("old")])
    turn = await booking(client)
    while not inn.answers:
        await asyncio.sleep(0.05)
    assert "no longer waits" in (await answer(client, turn, name="Ada")).json()["text"]
    assert inn.answers == ["cancel"]


@pytest.mark.parametrize(("revision", "status"), [("new", "ok"), ("old", "unknown")])
async def test_a_restart_during_the_pause_never_sends_again(launch, inn, revision, status):
    server = await launch("-p", inn.listed(revision))
    async with client_of(server) as client:
        turn = await booking(client)
    server.kill()
    await server.wait()
    async with client_of(await launch("-p", "mcp.json")) as client:
        await answer(client, turn, name="Ada")
        assert (await client.get(turn["path"])).json()["messages"][-1]["status"] == status
    assert inn.bookings == 1


async def test_a_question_goes_to_the_call_that_asked_it(connect, inn):
    inn.is_looking.set()
    client = await connect(plugins=[inn.listed("old")])
    turn = await say(client, "!inn menu\n!inn advise")
    assert turn["approval"]["call"]["command"] == "advise"
    assert (await answer(client, turn, name="Ada")).json()["text"] == "Soup\n\nHeard: accept"


@either_revision
async def test_two_conversations_wait_at_once(connect, inn, revision):
    client = await connect(plugins=[inn.listed(revision)])
    first, second = await booking(client), await booking(client)
    assert "decline" in (await decide(client, second, approve=False)).json()["text"]
    assert (await answer(client, first, name="Ada")).json()["text"] == "Heard: accept"


async def test_a_form_that_cannot_be_read_is_cancelled(connect, inn):
    inn.form = {"type": "object", "properties": {"a": {"type": "string", "pattern": "("}}}
    client = await connect(plugins=[inn.listed()])
    assert "nobody could answer" in (await say(client, "!inn advise"))["text"]
    assert inn.answers == ["cancel"]


async def test_the_library_cancels_under_a_plain_yes(inn):
    async with await asyncio.to_thread(Relay.load, inn.listed()) as relay:
        turn = await Assistant(ScriptedModel(), relay).ask("!inn book", approve=True)
    assert turn.status == "done"
    assert inn.answers == ["cancel"]


def host(inn):
    declared = {"name": "host", "description": "Books", "plugins": ["inn"], "asPlugin": True}
    Path("host.json").write_text(json.dumps(declared))
    return [inn.listed(), "host.json"]


async def test_an_inner_assistant_passes_the_question_on(connect, inn):
    client = await connect("!inn advise", "Try the soup.", plugins=host(inn))
    turn = await say(client, '!host ask request="What is good?"')
    assert STATE not in (await client.get(turn["path"])).text
    assert (await answer(client, turn, name="Ada")).json()["text"] == "Try the soup."
    assert inn.answers == [ADA]


@pytest.fixture
async def remote(launch, serve, inn, tmp_path, monkeypatch):
    """The manifest of an assistant on another relay."""
    model = await serve(chat_server("!inn advise", "Try the soup."))
    options = [word for source in host(inn) for word in ("-p", source)]
    home = str(tmp_path / "far")
    server = await launch("--model", "m", "--base-url", model, *options, RELAY_HOME=home)
    async with client_of(server) as client:
        Path("far.json").write_text((await client.get("/assistants/host/manifest")).text)
    monkeypatch.setenv("RELAY_HOST__TOKEN", KEY)
    return "far.json"


async def test_a_remote_assistant_passes_the_question_on(connect, inn, remote):
    client = await connect(plugins=[remote])
    turn = await say(client, '!host ask request="What is good?"')
    assert turn["approval"]["concern"].startswith("Through http://127.0.0.1")
    assert (await answer(client, turn, name="Ada")).json()["text"] == "Try the soup."
    assert inn.answers == [ADA]


async def test_a_plain_yes_declines_a_remote_question(inn, remote):
    inn.form = {**inn.form, "required": []}
    async with Relay.load(remote) as relay:
        await Assistant(ScriptedModel(), relay).ask("!host ask request=Hi", approve=True)
    assert inn.answers == ["decline"]


async def chat_over_v1(client, *texts):
    messages = []
    for text in texts:
        messages.append({"role": "user", "content": text})
        body = {"model": "relay", "messages": messages}
        reply = await client.post("http://localhost/v1/chat/completions", json=body)
        messages.append(reply.json()["choices"][0]["message"])
    return [message["content"] for message in messages[1::2]]


async def test_over_v1_a_yes_or_a_faulty_answer_asks_again(connect, inn):
    client = await connect("!inn book", "Booked.", plugins=[inn.listed()])
    said = await chat_over_v1(client, "Book", "yes", "yes", "name=A", "name=Ada\nmeal = lunch")
    assert "guests: Guests (a whole number; default 2)" in said[1]
    assert said[2].startswith("This is a server's question")
    assert said[3].startswith("`name` must have at least 2")
    assert said[4] == "Booked."
    assert inn.answers == [{**ADA, "meal": "lunch"}]


async def test_over_v1_a_no_declines(connect, inn):
    client = await connect("!inn advise", "Never mind.", plugins=[inn.listed()])
    assert (await chat_over_v1(client, "Advise", "no"))[1] == "Never mind."
    assert inn.answers == ["decline"]


async def as_ada(_, params):
    content = {"name": "Ada"} if params.requested_schema["properties"] else {}
    return types.ElicitResult(action="accept", content=content)


@either_revision
async def test_our_own_server_passes_the_question_on(launch, inn, revision):
    server = await launch("-p", inn.listed(revision))
    async with over_http(server.url, elicitation_callback=as_ada) as client:
        assert (await client.call_tool("inn__book")).content[0].text == "Heard: accept"
    assert inn.answers == [ADA]
    assert inn.bookings == 1


async def test_an_older_client_is_asked_even_if_it_confirms_by_itself(inn):
    arguments = ["-m", "relay", "mcp", "-p", inn.listed(), "--client-confirms"]
    program = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(program, mode="legacy", elicitation_callback=as_ada) as client:
        await client.call_tool("inn__book")
    assert inn.answers == [ADA]


async def test_a_client_that_cannot_ask_is_told_the_question(launch, inn):
    async with over_http((await launch("-p", inn.listed())).url) as client:
        assert "Who is it for?" in (await client.call_tool("inn__advise")).content[0].text
    assert inn.answers == ["cancel"]


async def test_a_questions_ticket_approves_nothing(launch, inn):
    server = await launch("-p", inn.listed())
    async with over_http(server.url, elicitation_callback=as_ada) as client:

        def call(state=None):
            replies = {"approval": types.ElicitResult(action="accept", content={})}
            return client.session.call_tool(
                "inn__book",
                input_responses=state and replies,
                request_state=state,
                allow_input_required=True,
            )

        state = (await call((await call()).request_state)).request_state
        assert STATE not in state
        assert (await call(state.partition(".")[0])).is_error
    assert inn.bookings == 1


@pytest.fixture
async def chat(serve, inn):
    async def chat(*options, stdin):
        model = await serve(chat_server("!inn book", "Done."))
        given = ("-p", inn.listed("old"), "--model", "m", "--base-url", model, *options)
        return await cli("chat", "Book", *given, stdin=stdin)

    return chat


async def test_the_terminal_asks_each_field_until_it_fits(chat, inn):
    finished = await chat(stdin="y\ny\n\nA\nAda\n\nyes\nDinner\n")
    assert "`name` must have at least 2" in finished.err
    assert inn.answers == [{**ADA, "outside": True, "meal": "dinner"}]


async def test_yes_approves_the_write_and_leaves_the_question(chat, inn):
    finished = await chat("--yes", "--json", stdin="")
    assert json.loads(finished.out)["approval"]["form"]["message"] == "Who is it for?"
    assert finished.code == 1
    assert [one for one in inn.answers if one != "cancel"] == []


@either_revision
async def test_relay_call_asks_at_a_terminal(inn, revision, monkeypatch):
    monkeypatch.setattr(terminal, "interactive", lambda: True)
    monkeypatch.setattr(terminal, "line_editor", lambda: None)
    finished = await cli(
        "call", "inn book", "-y", "-p", inn.listed(revision), stdin="y\nAda\n\n\n\n"
    )
    assert finished.out == "Heard: accept\n"
    assert inn.answers == [ADA]


async def test_relay_call_cancels_in_a_script(inn):
    finished = await cli("call", "inn book", "-y", "-p", inn.listed())
    assert "nobody could answer" in finished.out
    assert inn.answers == ["cancel"]
