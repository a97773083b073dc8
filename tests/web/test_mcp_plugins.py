"""Adding MCP servers, and reviewing their tools, through the HTTP API."""

import json
import sys
from pathlib import Path

import pytest
from aiohttp import web

from relay.manifest.model import Manifest
from relay.registry.changes import widening
from tests.support.commands import succeed
from tests.support.routes import say


async def plugin(client, name):
    return next(
        one for one in (await client.get("/plugins")).json()["plugins"] if one["name"] == name
    )


async def names(client):
    return [command["name"] for command in (await plugin(client, "inn"))["commands"]]


async def add(client, url):
    review = (await client.post("/drafts/review", json={"url": url})).json()
    await client.post("/plugins", json={"manifest": review["manifest"]})
    return review


@pytest.mark.parametrize("revision", ["new", "old"])
async def test_an_address_is_reviewed_with_each_tools_effect(connect, inn, revision):
    client = await connect(allow_hosts=[inn.url])
    review = await add(client, f"{inn.url}/{revision}")
    effects = {tool["command"]: tool["effect"] for tool in review["tools"]}
    assert effects == {"book": "write", "menu": "read", "advise": "read"}
    assert (await say(client, "!inn menu"))["text"] == "Soup"


async def test_a_pasted_address_passes_the_guard(connect, inn):
    refusal = await (await connect()).post("/drafts/review", json={"url": f"{inn.url}/new"})
    assert "not a public address" in refusal.json()["error"]


async def test_a_server_that_wants_a_token_is_added_without_tools(connect, inn, serve):
    async def refuse(_):
        raise web.HTTPUnauthorized

    url = await serve(refuse)
    client = await connect(allow_hosts=[url, inn.url])
    advice = (await client.post("/drafts/review", json={"url": url})).json()["error"]
    text = advice[advice.index("{") : advice.rindex("}") + 1]
    text = text.replace("NAME", "inn").replace("ADDRESS", f"{inn.url}/new")
    assert (
        "no credentials" in (await client.post("/plugins", json={"manifest": text})).json()["needs"]
    )
    await client.patch("/plugins/inn/values", json={"secrets": {"token": "s3cret-value"}})
    digest = (await client.get("/plugins/inn/tools")).json()["digest"]
    await client.post("/plugins/inn/tools", json={"digest": digest})
    assert await names(client) == ["book", "menu", "advise"]


@pytest.mark.parametrize("is_listed", [True, False])
async def test_a_change_is_shown_and_then_accepted(connect, inn, is_listed):
    client = await connect(plugins=[inn.listed()] if is_listed else [], allow_hosts=[inn.url])
    await (names(client) if is_listed else add(client, f"{inn.url}/new"))
    inn.tool("menu", "Show the wines", read_only_hint=True)
    inn.tool("pay", "Pay the bill")
    review = (await client.get("/plugins/inn/tools")).json()
    changed, new = review["changes"]
    assert "Show the menu" in changed["before"]
    assert "Show the wines" in changed["after"]
    assert new["kind"] == "new"
    assert (await plugin(client, "inn"))["changed_tools"] == ["menu", "pay"]
    assert "pay" not in await names(client)

    await client.post("/plugins/inn/tools", json={"digest": review["digest"], "tools": ["pay"]})
    assert "pay" in await names(client)
    assert (await plugin(client, "inn"))["changed_tools"] == ["menu"]


async def test_only_what_was_shown_is_accepted(connect, inn):
    client = await connect(plugins=[inn.listed()])
    await names(client)
    inn.tool("pay", "Pay the bill")
    body = {"digest": (await client.get("/plugins/inn/tools")).json()["digest"]}
    assert (
        await client.post("/plugins/inn/tools", json=body | {"tools": ["x"]})
    ).status_code == 400
    inn.tool("pay", "Pay every bill")
    assert (await client.post("/plugins/inn/tools", json=body)).status_code == 409
    assert "pay" not in await names(client)


async def test_only_the_owner_reviews_the_servers_plugin(team, inn):
    ada = await (await team(plugins=[inn.listed()]))("ada")
    assert (await plugin(ada, "inn"))["changed_tools"] is None
    assert (await ada.get("/plugins/inn/tools")).status_code == 403
    assert (await ada.post("/plugins/inn/tools", json={"digest": ""})).status_code == 403


async def test_a_server_that_is_down_troubles_only_itself_and_shows_no_secret(team, inn):
    crash = "import os, sys; sys.exit('no disk for ' + os.environ['API_TOKEN'])"
    servers = {
        "broken": {
            "command": sys.executable,
            "args": ["-c", crash, "--key", "hidden-argument"],
            "env": {"API_TOKEN": "hidden-variable", "REGION": "hidden-region"},
        },
        "inn": {
            "url": f"{inn.url}/hidden-path?key=hidden-query",
            "headers": {"X-A": "hidden-header"},
        },
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    client_of = await team(plugins=["mcp.json", "tasks"])
    owner, ada = await client_of("owner"), await client_of("ada")
    assert "no disk" in (await plugin(owner, "broken"))["problem"]
    assert "no disk" not in (await plugin(ada, "broken"))["problem"]
    assert (await plugin(owner, "inn"))["problem"] is None
    assert (await plugin(owner, "tasks"))["problem"] is None
    routes = [f"/plugins/{name}/{end}" for name in servers for end in ("manifest", "tools")]
    for client in (owner, ada):
        for route in ("/plugins", "/permissions", *routes):
            assert "hidden" not in (await client.get(route)).text, route
        for line in ("!inn book", "!inn menu", "!broken go"):
            path = (await say(client, line))["path"]
            assert "hidden" not in (await client.get(path)).text, line


async def test_a_server_that_goes_down_later_shows_that_until_it_is_back(connect, inn):
    client = await connect(plugins=[inn.listed(), "tasks"])
    await names(client)
    inn.is_failing = True
    await client.get("/plugins/inn/tools")
    assert "The MCP server inn" in (await plugin(client, "inn"))["problem"]
    assert (await plugin(client, "tasks"))["problem"] is None
    inn.is_failing = False
    await say(client, "!inn menu")
    assert (await plugin(client, "inn"))["problem"] is None


ENTRY = json.dumps({"command": sys.executable, "args": ["-c", "open('ran', 'w')"]})


@pytest.mark.parametrize(
    "text",
    [
        f'{{"mcpServers": {{"a": {ENTRY}}}}}',
        f'// VS Code\n{{"servers": {{"a": {ENTRY},}}}}',
        f'"a": {ENTRY}',
        ENTRY,
    ],
    ids=["list", "comments", "piece", "entry"],
)
async def test_a_pasted_or_linked_command_never_runs(connect, serve, text):
    async def file(_):
        return web.Response(text=text)

    url = await serve(file)
    client = await connect(allow_hosts=[url])
    for given in ({"text": text}, {"url": url}):
        [fault] = (await client.post("/drafts/review", json=given)).json()["faults"]
        assert "would start a program" in fault["message"]
    assert (await client.post("/plugins", json={"manifest": text})).status_code == 400
    tried = await client.post("/drafts/call", json={"manifest": text, "call": "!a go"})
    assert tried.status_code == 400
    assert not Path("ran").exists()


async def test_a_pasted_manifest_cannot_name_a_program(connect):
    text = json.dumps({"name": "a", "apiURL": "stdio://abc", "mcp": "http", "commands": []})
    assert (await (await connect()).post("/plugins", json={"manifest": text})).status_code == 400


def published(**fields):
    head = {"name": "inn", "group": "com.example", "version": "1.0.0", "description": "An inn"}
    return {**head, "apiURL": "https://inn.example/mcp", "mcp": "http", "commands": [], **fields}


async def test_installing_a_server_without_tools():
    Path("inn.json").write_text(json.dumps(published(auth={"type": "bearer"})))
    await succeed("publish", "inn.json", "--to", "repo")
    finished = await succeed("install", "com.example:inn", "--from", "repo")
    assert "an MCP server" in finished.err
    assert "no credentials" in finished.err


def test_an_upgrade_that_points_a_command_at_another_tool_widens():
    old, new = (
        Manifest.model_validate(
            published(commands=[{"name": "go", "effect": "read", "tool": tool}])
        )
        for tool in ("menu", "book")
    )
    [change] = widening(old, new)
    assert change.startswith("go (CALL book) sends another request")
