"""MCP, through the official client."""

import json
import os
import sys

import mcp_types as types
import pytest
from aiohttp import web
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from tests.support import manifest
from tests.support.mcp_client import answering, over_http

TEA = {"name": "Tea"}


async def count(client):
    return (await client.call_tool("tasks__list-tasks")).content[0].text.count("Tea")


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_tools_approval_and_resources(launch, serve, tmp_path, transport, mode):
    async def picture(_):
        return web.Response(body=b"\0\1", content_type="image/png")

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(picture))))
    plugins, asked = ["-p", "tasks", "-p", "api.json"], []
    options = {"mode": mode, "elicitation_callback": answering("decline", "accept", asked=asked)}
    if transport == "stdio":
        command = {
            "command": sys.executable,
            "args": ["-m", "relay", "mcp", *plugins],
            "env": dict(os.environ),
        }
        connection = Client(StdioServerParameters(**command), **options)
    else:
        connection = over_http((await launch(*plugins)).url, **options)
    async with connection as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["tasks__list-tasks"].annotations.read_only_hint
        assert tools["tasks__delete-task"].annotations.destructive_hint
        assert tools["tasks__add-task"].input_schema["required"] == ["name"]

        declined, accepted = [await client.call_tool("tasks__add-task", TEA) for _ in range(2)]
        if (transport, mode) == ("http", "legacy"):
            assert "--client-confirms" in accepted.content[0].text
            assert await count(client) == 0
        else:
            assert declined.is_error is True
            assert accepted.is_error is False
            assert await count(client) == 1
            assert '{"name":"Tea"}' in asked[0]

        link = (await client.call_tool("api__go")).content[1]
        assert [resource.uri for resource in (await client.list_resources()).resources] == [
            link.uri
        ]
        assert (await client.read_resource(link.uri)).contents[0].blob == "AAE="


async def test_an_approval_cannot_be_replayed_or_moved(launch):
    async with over_http((await launch()).url, elicitation_callback=answering()) as client:

        def call(arguments, state=None):
            answers = (
                {"approval": types.ElicitResult(action="accept", content={})} if state else None
            )
            return client.session.call_tool(
                "tasks__add-task",
                arguments,
                input_responses=answers,
                request_state=state,
                allow_input_required=True,
            )

        state = (await call(TEA)).request_state
        assert (await call(TEA, state)).is_error is False
        assert (await call(TEA, state)).is_error is True
        assert (await call(TEA, "made-up")).is_error is True
        assert (await call({"name": "Tea too"}, (await call(TEA)).request_state)).is_error
        assert await count(client) == 1


async def test_a_client_that_confirms_by_itself(launch):
    async with over_http((await launch("--client-confirms")).url, mode="legacy") as client:
        await client.call_tool("tasks__add-task", TEA)
        assert await count(client) == 1


async def test_only_a_command_that_creates_is_said_to_only_add(launch, tmp_path):
    def command(name, method, status=None):
        examples = [{"ask": "Go", "call": f"!api {name}", "status": status}] if status else []
        return {"name": name, "method": method, "endpoint": "/", "examples": examples}

    commands = [
        *(command("a", "POST", 201), command("add", "POST"), command("c", "POST", 200)),
        *(command("d", "PUT", 201), command("e", "PATCH"), command("f", "DELETE")),
    ]
    (tmp_path / "api.json").write_text(json.dumps(manifest(plugin={"commands": commands})))
    async with over_http((await launch("-p", "api.json", "-p", "gitea")).url) as client:
        tools = (await client.list_tools()).tools
    writes = {
        t.name: t.annotations.destructive_hint for t in tools if not t.annotations.read_only_hint
    }
    assert [name for name in writes if name.startswith("api") and writes[name] is False] == [
        "api__a"
    ]
    assert writes["api__f"] is True
    assert writes["gitea__merge-pull"] is None
    assert writes["gitea__update-file"] is None


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_an_unknown_tool_is_a_protocol_error_and_there_are_no_templates(launch, mode):
    async with over_http((await launch()).url, mode=mode) as client:
        with pytest.raises(MCPError, match="Unknown tool: tasks__nope") as raised:
            await client.call_tool("tasks__nope")
        assert raised.value.code == types.INVALID_PARAMS
        assert (await client.call_tool("tasks__add-task", {"nope": 1})).is_error
        assert (await client.list_resource_templates()).resource_templates == []
