"""What the users of one server get of its MCP servers."""

import json

import pytest

from tests.support.routes import say
from tests.support.tool_server import is_running, write_servers


async def test_each_user_has_a_program_of_their_own(team, shop):
    client_of = await team(plugins=[write_servers(shop=shop.program())])
    for name in ("owner", "ada"):
        assert (await say(await client_of(name), "!shop find"))["text"] == "Tea"
    assert sum(map(is_running, shop.programs)) == 2


@pytest.mark.parametrize(("shared", "words"), [([], "`shared_secrets`"), (["shop"], "Tea")])
async def test_the_owners_secret_serves_others_only_where_said(team, shop, shared, words):
    path = write_servers(shop=shop.program(env={"API_KEY": "sesame"}))
    ada = await (await team(plugins=[path], users={"shared_secrets": shared}))("ada")
    assert words in (await say(ada, "!shop find"))["text"]
    assert len(shop.calls) == len(shared)


async def test_no_route_shows_the_entry(team, shop):
    path = write_servers(shop=shop.program(env={"API_KEY": "sesame"}))
    client_of = await team(plugins=[path])
    for client in (await client_of("owner"), await client_of("ada")):
        for route in ("/plugins", "/plugins/shop/manifest"):
            text = (await client.get(route)).text
            assert "sesame" not in text
            assert "stdio_bridge" not in text


async def test_only_the_owner_reads_a_programs_error_output(team):
    broken = {"command": "sh", "args": ["-c", "echo No licence >&2"]}
    client_of = await team(plugins=[write_servers(shop=broken)])
    assert "No licence" in (await say(await client_of("owner"), "!shop find"))["text"]
    assert "owner can see why" in (await say(await client_of("ada"), "!shop find"))["text"]


async def test_a_users_own_server_cannot_be_on_a_private_address(team, shop):
    ada = await (await team(users={"own_plugins": True}))("ada")
    find = {"name": "find", "effect": "read"}
    own = {"name": "shop", "apiURL": f"{shop.origin}/mcp", "mcp": "http", "commands": [find]}
    await ada.post("/plugins", json={"manifest": json.dumps(own)})
    assert "not a public address" in (await say(ada, "!shop find"))["text"]
    assert shop.headers == []
