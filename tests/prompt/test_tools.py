"""Commands as tool definitions."""

import re

from relay import Relay
from tests.support import large_manifest, manifest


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
    relay = load(large_manifest())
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
