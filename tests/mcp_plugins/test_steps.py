"""Steps, whole lists and documents, over a server's tools."""

import json
from pathlib import Path

import pytest

from tests.mcp_plugins.conftest import READ
from tests.mcp_plugins.test_authoring import save
from tests.support.commands import cli, succeed

TEA, MILK = {"n": 1, "name": "tea"}, {"n": 2, "name": "milk"}
BUY = {
    "name": "buy",
    "args": [{"name": "what"}],
    "steps": [
        {"as": "found", "call": "find"},
        {"call": "order", "with": {"n": "found.items[?name == args.what].n"}},
    ],
}


def result(*texts, **structured):
    content = [{"type": "text", "text": text} for text in texts]
    return {"content": content, "structuredContent": structured or None}


def commands():
    return json.loads(Path("shop.json").read_text())["commands"]


@pytest.fixture
async def edit(shop):
    await succeed("import", f"{shop.origin}/mcp", "-o", "shop.json")
    document = json.loads(Path("shop.json").read_text())
    return lambda *commands: save(document | {"commands": list(commands)})


@pytest.fixture
def finding(shop):
    def finding(reply):
        tool = shop.tools["find"]
        shop.tool("find", reply)
        shop.tools["find"] = tool

    return finding


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"items": [TEA, MILK]}),
        result("Found 2", items=[TEA, MILK]),
        result("Found 2", json.dumps({"items": [TEA, MILK]})),
        "<items><n>2</n><name>milk</name></items>",
    ],
)
async def test_a_step_reads_a_tools_data(edit, finding, shop, reply):
    edit(BUY, *commands())
    finding(reply)
    await succeed("call", "-p", "shop.json", "--yes", "shop buy milk")
    assert shop.calls[-1] == ("order", {"n": 2})


@pytest.mark.parametrize("items", [[], [TEA], [TEA, MILK], ["a"], ["a", "b"]])
async def test_a_list_of_any_length_is_a_list(opened, shop, items):
    texts = (one if isinstance(one, str) else json.dumps(one) for one in items)
    shop.tool("find", result(*texts, result=items), hints=READ)
    line = '!commands all call="shop find" path="length(@[*])"'
    assert (await opened(shop=shop.program()).execute(line)).text.startswith(f"{len(items)}\n")


@pytest.mark.parametrize(
    ("text", "response", "shown"),
    [
        ("<a><b>x</b><token>y</token></a>", {"hide": ["token"]}, "a.b: x"),
        ("<a><b>x</b></a>", {"select": "a.b"}, "x"),
        ("a,b\n1,2\n3,4", {"format": "csv"}, "a|b\n1|2\n3|4"),
        ("<a><b id='1'/><b id='2'/></a>", {}, "<a><b id='1'/><b id='2'/></a>"),
    ],
)
async def test_a_document_is_data_if_the_manifest_shapes_it(edit, finding, text, response, shown):
    edit(commands()[0] | {"response": response})
    finding(text)
    assert (await succeed("call", "-p", "shop.json", "shop find")).out == f"{shown}\n"


async def test_accepting_keeps_steps_and_every_command_of_a_tool(edit, shop):
    find, order = commands()
    edit(BUY, find, order | {"hidden": True}, find | {"name": "again", "tool": "find"})
    shop.tools["find"].description = "New"
    await succeed("accept", "-p", "shop.json", "shop", "--yes")
    assert [one["name"] for one in commands()] == ["buy", "find", "order", "again"]
    assert commands()[1]["description"] == commands()[3]["description"] == "New"


@pytest.mark.parametrize("is_removed", [False, True])
async def test_a_change_that_breaks_a_step_is_not_written(edit, shop, is_removed):
    edit(BUY, *commands())
    before = commands()
    shop.tool("order", count={"type": "integer"})
    if is_removed:
        del shop.tools["order"]
    assert "faults.\nbuy: " in (await cli("accept", "-p", "shop.json", "shop", "--yes")).err
    assert commands() == before
