"""A manifest that improves a server."""

import json
import re
from pathlib import Path

import pytest

from tests.mcp_plugins.conftest import READ, TEXT
from tests.support import ROOT
from tests.support.commands import cli, succeed

FOUND = {"items": [{"name": "Tea", "cost": 1, "price": 2}], "trace": "x"}
EXAMPLE = {
    "ask": "Any tea?",
    "call": "!shop search tea",
    "body": {"query": "tea"},
    "reply": FOUND,
    "result": "price: 2",
}


def save(document):
    Path("shop.json").write_text(json.dumps(document))


@pytest.fixture
async def edited(shop):
    shop.tool("find", json.dumps(FOUND), about="A long story", query=TEXT)
    await succeed("import", f"{shop.origin}/mcp", "-o", "shop.json")
    document = json.loads(Path("shop.json").read_text())
    find = document["commands"][0] | {
        "name": "search",
        "tool": "find",
        "description": "Search",
        "effect": "read",
        "response": {"select": "items[0]", "hide": ["cost"]},
        "examples": [EXAMPLE],
    }
    document |= {"group": "com.example", "version": "1.0.0", "commands": [find]}
    save(document)
    return document


async def test_the_edits_take_effect(edited):
    prompt = (await succeed("prompt", "-p", "shop.json")).out
    assert "Search\n!shop search" in prompt
    assert "order" not in prompt
    called = await succeed("call", "-p", "shop.json", "shop search tea")
    assert called.out == "name: Tea\nprice: 2\n"
    assert called.err == ""


@pytest.mark.parametrize(
    "reply",
    [
        {"structuredContent": FOUND},
        {"structuredContent": FOUND, "content": [{"type": "text", "text": "Tea at a cost of 1"}]},
    ],
)
async def test_a_structured_result_is_shaped_too(edited, shop, reply):
    shop.tool("find", reply, about="A long story", query=TEXT)
    assert (await succeed("call", "-p", "shop.json", "shop search")).out == "name: Tea\nprice: 2\n"


async def test_examples_are_tests(edited, shop):
    assert "1 passed" in (await succeed("test", "shop.json")).out
    assert shop.calls == []
    assert "1 passed" in (await succeed("test", "shop.json", "--live")).out
    assert len(shop.calls) == 1
    edited["commands"][0]["response"]["select"] = "trace"
    save(edited)
    assert "1 failed" in (await cli("test", "shop.json")).out


async def test_it_is_published_and_installed(edited, shop):
    await succeed("publish", "shop.json", "--to", "repo")
    await succeed("install", "com.example:shop", "--from", "repo", "--yes")
    assert "--allow-host" in (await cli("call", "shop search")).out
    called = await succeed("call", "--allow-host", shop.origin, "shop search")
    assert called.out == "name: Tea\nprice: 2\n"


async def test_a_dropped_tool_comes_back_only_by_name(edited):
    await succeed("accept", "-p", "shop.json", "shop", "--yes")
    assert "order" not in Path("shop.json").read_text()
    await succeed("accept", "-p", "shop.json", "shop", "--yes", "--tool", "order")
    assert "order" in Path("shop.json").read_text()


async def test_accepting_a_new_description_keeps_the_other_edits(edited, shop):
    shop.tool("find", about="A longer story", query=TEXT)
    await succeed("accept", "-p", "shop.json", "shop", "--yes")
    [find] = json.loads(Path("shop.json").read_text())["commands"]
    assert find == edited["commands"][0] | {"description": "A longer story", "pin": find["pin"]}


async def test_accepting_a_new_argument_keeps_description_and_examples(edited, shop):
    shop.tool("find", about="A long story", hints=READ, query=TEXT, page=TEXT)
    await succeed("accept", "-p", "shop.json", "shop", "--yes")
    assert (
        "Search\n!shop search [query=<text>] [page=<text>]"
        in (await succeed("prompt", "-p", "shop.json")).out
    )
    assert "1 passed" in (await succeed("test", "shop.json")).out


async def test_an_example_that_no_longer_fits_is_dropped(edited, shop):
    shop.tool("find", about="A long story", schema={"required": ["a", "b"]}, a=TEXT, b=TEXT)
    review = await succeed("accept", "-p", "shop.json", "shop", "--yes")
    assert "- Example: !shop search tea" in review.out
    assert "+ Example" not in review.out
    await succeed("check", "shop.json")


@pytest.mark.parametrize("field", [{"endpoint": "/x"}, {"method": "GET"}, {"body": "form"}])
async def test_a_field_of_http_is_refused(edited, field):
    edited["commands"][0] |= field
    save(edited)
    assert f"has no `{next(iter(field))}`" in (await cli("check", "shop.json")).err


async def test_the_manuals_manifest_passes_its_example():
    page = (ROOT / "docs/mcp.md").read_text("utf-8")
    Path("shop.json").write_text(re.findall(r"```json\n(.*?)```", page, re.DOTALL)[-1])
    assert "1 passed" in (await succeed("test", "shop.json")).out
