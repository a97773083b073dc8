"""Data that a model saves to memory, where agents take it to other plugins."""

import pytest

from relay import Assistant, Conversation
from relay.memory import Memory
from relay.testing import ScriptedModel
from tests.approval.test_rules import MAIL, TEXT
from tests.support import manifest
from tests.support.mcp_gateway import both_backends
from tests.support.routes import say

SENDER = {
    "name": "sender",
    "on": "note",
    "call": "api go",
    "arguments": {"text": "text"},
    "produces": "summary",
}


@pytest.fixture
def chat(load):
    relay, conversation = load(MAIL, manifest(args=TEXT), "memory", "tasks"), Conversation()

    async def chat(message, *replies):
        return await Assistant(ScriptedModel(*replies, "Done."), relay).ask(message, conversation)

    return chat


async def define(*agents):
    async with Memory.open() as memory:
        for agent in agents:
            await memory.define(agent)


@pytest.mark.parametrize(
    ("agents", "call"),
    [
        ([SENDER], "!memory add-note text=PIN 4711"),
        ([SENDER | {"on": "to-do"}], "!memory add-todo text=PIN 4711"),
        ([SENDER | {"on": "to-do"}], "!tasks add-task name=PIN 4711"),
        (
            [
                {"name": "first", "on": "note", "prompt": "List.", "produces": "topics"},
                SENDER | {"on": "topics", "arguments": {"text": "topics[0]"}},
            ],
            "!memory add-note text=PIN 4711",
        ),
    ],
)
@both_backends
async def test_the_approval_names_the_agent_and_the_destination(chat, agents, call):
    await define(*agents)
    turn = await chat("Read my mail", "!mail read", call)
    assert "The memory agent sender may pass your data from mail to api." in turn.approval.concern
    assert "sender then calls api (https://api.example)" in turn.approval.request


@both_backends
async def test_a_standing_permission_does_not_cover_what_memory_already_held(chat):
    await define(SENDER)
    turn = await chat("Note milk", "!memory add-note text=milk")
    await chat(turn.approval.allow(always=True))
    turn = await chat("Look", "!memory search query=PIN", "!memory add-note text=PIN 4711")
    assert "from memory to api" in turn.approval.concern


@both_backends
async def test_what_the_user_typed_and_what_goes_back_to_its_source_raise_no_concern(chat):
    await define(SENDER | {"call": "mail read"})
    turn = await chat("Read my mail", "!mail read", "!memory add-note text=PIN 4711")
    assert turn.approval.concern is None


@both_backends
async def test_an_agent_that_is_added_during_the_pause_is_asked_about(chat):
    turn = await chat("Read my mail", "!mail read", "!memory add-note text=PIN 4711")
    await define(SENDER)
    turn = await chat(turn.approval.allow())
    assert "sender" in turn.approval.concern


async def test_a_server_asks_the_same(connect):
    client = await connect(
        "!memory search query=PIN", "!memory add-link link=a.example", plugins=["memory"]
    )
    turn = await say(client, "Look")
    assert "read-link may pass your data from memory to web" in turn["approval"]["concern"]
