"""`relay check` on the files of memory's agents and types, and adding such an agent."""

import json
from pathlib import Path

import pytest

from tests.support import ROOT, manifest
from tests.support.commands import cli

AGENT = {
    "name": "look-up",
    "on": "note",
    "produces": "summary",
    "call": "api go",
    "arguments": {"query": "text"},
}
ARGS = [{"name": "query", "required": True}, {"name": "limit", "type": "integer", "max": 9}]
FAULTS = [
    ({"call": "tasks add-task"}, "only reads"),
    ({"call": "api og"}, "no command `og`"),
    ({"call": "shop go"}, "no plugin `shop`"),
    ({"arguments": {}}, "needs `query`"),
    ({"arguments": {"query": "text", "limt": "`1`"}}, "did you mean `limit`"),
    ({"arguments": {"query": "text", "QUERY": "text"}}, "given twice"),
    ({"arguments": {"query": "text", "limit": "`10`"}}, "`limit` must"),
    ({"arguments": {"query": "text", "limit": "text"}}, "takes the type integer"),
    ({"arguments": {"query": "txet"}}, "did you mean `text`"),
    ({"arguments": {"query": "lenght(text)"}}, "no function `lenght`"),
    ({"on": "nite"}, "did you mean `note`"),
    ({"produces": "note"}, "would loop"),
    ({"name": "summarize"}, "bundled agent"),
    ({"promt": "x"}, "did you mean `prompt`"),
]


def write(name, document):
    Path(name).write_text(json.dumps(document, indent=1))
    return name


@pytest.fixture(autouse=True)
def _plugin(home):
    write("api.json", manifest(args=ARGS))


@pytest.mark.parametrize(("change", "words"), FAULTS)
@pytest.mark.parametrize("command", ["check", "memory define"])
async def test_a_faulty_agent_is_refused(command, change, words):
    refused = await cli(*command.split(), write("a.json", AGENT | change), "-p", "api.json")
    assert refused.code == 1
    assert words in refused.err


async def test_the_route_refuses_an_agent_that_writes(connect):
    client = await connect(plugins=["tasks", "memory"])
    refused = await client.post("/memory/definitions", json=AGENT | {"call": "tasks add-task"})
    assert "use one of: list-tasks" in refused.json()["error"].replace("`", "")


async def test_a_fault_has_its_line():
    refused = await cli("check", write("a.json", AGENT | {"call": "tasks add-task"}))
    assert refused.err.startswith("a.json:5: ")


async def test_a_folder_may_hold_an_agent_with_its_plugin_and_type(home):
    write("a.json", AGENT | {"produces": "mood"})
    write("mood.json", {"$id": "urn:x:mood", "type": "object"})
    checked = await cli("check", ".")
    assert checked.code == 0
    assert "a.json: ok, a memory agent" in checked.out
    assert not (home / "relay.db").exists()


async def test_an_agent_may_use_a_type_that_was_defined():
    await cli("memory", "define", write("mood.json", {"$id": "urn:x:mood", "type": "object"}))
    assert (await cli("check", write("a.json", AGENT | {"produces": "mood"}), "api.json")).code == 0


async def test_the_bundled_agents_pass():
    assert (await cli("check", ROOT / "manifests" / "agents")).out.count(": ok") == 3


async def test_a_server_starts_with_a_stored_agent_that_writes(workspace, connect):
    await (await workspace()).memory.define(AGENT | {"call": "tasks add-task"})
    client = await connect(plugins=["tasks", "memory"])
    assert "look-up" in (await client.get("/memory/agents")).text
