"""Several people on one server."""

import asyncio
import json
import re

import pytest
from aiohttp import web

from relay.web.oidc import is_admitted
from tests.support import manifest
from tests.support.commands import cli
from tests.support.routes import say

SETTING = {"settings": [{"name": "url"}], "auth": {"type": "bearer"}}


@pytest.fixture
async def service(serve):
    async def handler(request):
        service.keys.append(request.headers.get("Authorization"))
        return web.Response(text="reached")

    service = type("Service", (), {"keys": [], "url": await serve(handler)})
    return service


async def test_an_account_from_start_to_end(team, home):
    added = await cli("user", "add", "ada")
    [key] = added.out.splitlines()
    assert key.encode() not in b"".join(
        path.read_bytes() for path in home.glob("relay.db*") if path.is_file()
    )
    for name in ("ada", "ADA", "Owner", "a b", ""):
        assert (await cli("user", "add", name)).code == 1
    client = await (await team())("owner")
    del client.headers["Authorization"]
    await client.post("/session", headers={"Authorization": f"Bearer {key}"})
    await say(client, "!tasks add-task name=Tea", approve=True)
    assert (await client.get("/session")).json()["user"] == "ada"

    second = (await client.post("/keys", json={"label": "laptop"})).json()["key"]
    first_id, _ = re.findall(r"key (\w+)", (await cli("user", "list")).out)
    assert (await cli("user", "revoke", first_id)).code == 0
    assert (await client.get("/session")).status_code == 401
    client.headers["Authorization"] = f"Bearer {second}"
    assert "Tea" in (await say(client, "!tasks list-tasks"))["text"]

    await cli("user", "remove", "ada")
    assert (await client.get("/session")).status_code == 401
    client.headers["Authorization"] = f"Bearer {(await cli('user', 'add', 'ada')).out.strip()}"
    assert (await client.get("/conversations")).json() == []
    assert "Tea" not in (await say(client, "!tasks list-tasks"))["text"]
    record = json.loads((await cli("approvals")).out)
    assert record["user"][:12] == "ada (removed"
    assert record["consent"] == "person"
    assert (await client.get("/approvals")).json() == []


async def test_signing_out_ends_the_session_on_the_server(team):
    client = await (await team())("ada")
    await client.post("/session")
    del client.headers["Authorization"]
    cookies = dict(client.cookies)
    await client.delete("/session")
    client.cookies = cookies
    assert (await client.get("/session")).status_code == 401


async def test_no_route_answers_to_another_users_ids(team, database):
    client_of = await team(
        database=database, plugins=["tasks", "memory"], users={"own_plugins": True}
    )
    ada, bo = await client_of("ada"), await client_of("bo")
    own = json.dumps(manifest(plugin={"name": "zebra", "auth": {"type": "bearer"}}))
    await ada.post("/plugins", json={"manifest": own})
    await ada.patch("/plugins/zebra/values", json={"secrets": {"token": "zebra"}})
    first = await say(ada, "!tasks add-task name=zebra")
    await ada.post(f"/approvals/{first['approval']['id']}", json={"approve": True, "always": True})
    paused = await say(ada, "!tasks delete-task id=1")
    routine = {"name": "zebra", "prompt": "!tasks list-tasks", "webhook": True}
    routine = (await ada.post("/routines", json=routine)).json()
    ids = {
        "routines": routine["id"],
        "runs": "zebra",
        "hooks": "zebra",
        "conversations": paused["path"].split("/")[-1],
        "approvals": paused["approval"]["id"],
        "assets": (await ada.post("/assets?name=zebra.txt", content="zebra")).json()["id"],
        "permissions": (await ada.get("/permissions")).json()[0]["id"],
        "keys": (await ada.post("/keys", json={"label": "zebra"})).json()["id"],
        "plugins": "zebra",
        "models": "zebra",
        "entries": "1",
        "reminders": "1",
        "types": "zebra",
        "agents": "zebra",
        "assistants": "zebra-keeper",
    }
    bodies = {"send_message": {"text": "Hi"}, "decide": {"approve": True}}
    bodies["ask_assistant"] = {"request": "Hi"}
    keeper = {"name": "zebra-keeper", "plugins": ["zebra"], "asPlugin": True}
    assert (await ada.post("/plugins", json={"manifest": json.dumps(keeper)})).is_success
    agent = {"name": "zebra", "on": "note", "produces": "urn:x:zebra", "prompt": "Stripes"}
    for definition in ({"$id": "urn:x:zebra", "type": "object"}, agent):
        assert (await ada.post("/memory/definitions", json=definition)).is_success
    paths = (await ada.get("/openapi.json")).json()["paths"]
    lists = [f"http://localhost{p}" for p, ops in paths.items() if "{" not in p and "get" in ops]
    lists.remove("http://localhost/api/events")  # Its stamps follow her own memory agents too.
    ada.params = bo.params = {"follow": False, "after": 0, "q": "zebra"}
    before = [(await ada.get(url)).text for url in lists]

    walked = 0
    for path, operations in paths.items():
        for method, operation in operations.items():
            # A new kind of id fails here until it is added above.
            url = re.sub(r"(\w+)/\{\w+\}", lambda m: f"{m[1]}/{ids[m[1]]}", path)
            body = bodies.get(operation["operationId"], {}) if "requestBody" in operation else None
            reply = await bo.request(method, f"http://localhost{url}", json=body)
            if path.startswith("/api/models/{") and method != "get":
                assert reply.status_code == 403, (method, path)
            elif "{" in path:
                assert reply.status_code == 404, (method, path)
            assert reply.status_code < 500, (method, path)
            leaked = [secret for secret in ids.values() if secret != "1" and secret in reply.text]
            assert leaked == [], (method, path)
            walked += 1
    assert walked > 30
    mine = await say(bo, f"!assets read id={ids['assets']}\n!tasks list-tasks due=any")
    assert "zebra" not in mine["text"]
    attach = {"text": "Hi", "attachments": [ids["assets"]]}
    assert (await bo.post(f"{mine['path']}/messages", json=attach)).status_code == 404
    assert before == [(await ada.get(url)).text for url in lists]
    assert (await ada.post(f"/approvals/{ids['approvals']}", json={"approve": True})).is_success


async def test_the_owner_narrows_plugins_and_decides_who_adds(team):
    client_of = await team(plugins=["tasks", "weather"], users={"plugins": ["tasks", "web"]})
    owner, ada = await client_of("owner"), await client_of("ada")

    async def names():
        return [plugin["name"] for plugin in (await ada.get("/plugins")).json()["plugins"]]

    await owner.post("/plugins", json={"bundled": "web"})
    assert await names() == ["tasks", "web"]
    own = json.dumps(manifest())
    for path, body in [
        ("/plugins", {"manifest": own}),
        ("/drafts/call", {"manifest": own, "call": "!api go"}),
        ("/drafts/review", {"url": "http://127.0.0.1:9/openapi.json"}),
    ]:
        assert (await ada.post(path, json=body)).status_code == 403
    assert (await ada.delete("/plugins/web")).status_code == 404

    await cli("user", "set", "ada", "--plugins", "weather", "--own-plugins")
    await ada.post("/plugins", json={"manifest": own})
    assert (await ada.post("/plugins", json={"bundled": "web"})).status_code == 404
    assert await names() == ["api", "weather"]
    await cli("user", "set", "ada", "--reset")
    assert await names() == ["tasks", "web"]


@pytest.mark.parametrize("shared", [[], ["api"]])
async def test_the_owners_secret_serves_others_only_where_said(
    team, service, tmp_path, monkeypatch, shared
):
    (tmp_path / "api.json").write_text(json.dumps(manifest("{url}", plugin=SETTING)))
    monkeypatch.setenv("RELAY_API__URL", service.url)
    monkeypatch.setenv("RELAY_API__TOKEN", "owners")
    ada = await (await team(plugins=["api.json"], users={"shared_secrets": shared}))("ada")
    await say(ada, "!api go")
    assert service.keys == ["Bearer owners"] * len(shared)
    await ada.patch("/plugins/api/values", json={"secrets": {"token": "adas"}})
    await say(ada, "!api go")
    assert service.keys[-1] == "Bearer adas"


async def test_what_a_user_wrote_never_reaches_a_private_address(team, service, tmp_path):
    second = {"name": "far", "method": "GET", "endpoint": "/", "apiURL": "{other}"}
    split = manifest(
        plugin={"name": "split", "settings": [{"name": "other"}], "commands": [second]}
    )
    (tmp_path / "split.json").write_text(json.dumps(split))
    options = {
        "plugins": ["split.json"],
        "allow_hosts": [service.url],
        "users": {"own_plugins": True},
    }
    client_of = await team(**options)
    ada, own = await client_of("ada"), json.dumps(manifest(service.url))
    await ada.post("/plugins", json={"manifest": own})
    await ada.patch("/plugins/split/values", json={"settings": {"other": service.url}})
    await ada.post("/plugins", json={"bundled": "web"})
    texts = [
        (await say(ada, f"!web read url={service.url}"))["text"],
        (await say(ada, "!api go"))["text"],
        (await say(ada, "!split far"))["text"],
        (await ada.post("/drafts/call", json={"manifest": own, "call": "!api go"})).text,
        (await ada.post("/drafts/review", json={"url": service.url})).text,
    ]
    assert all("not a public address" in text for text in texts)
    assert service.keys == []
    owner = await client_of("owner")
    await owner.patch("/plugins/split/values", json={"settings": {"other": service.url}})
    assert (await say(ada, "!split far"))["text"] == "reached"


async def test_a_name_from_the_provider_never_opens_another_account(installation):
    accounts = (await installation()).accounts
    await accounts.add("ada")
    asked = [("1", "Ada"), ("2", "owner"), ("1", "renamed"), ("3", "../<b>")]
    assert [await accounts.known_as(*one) for one in asked] == ["Ada-2", "owner-2", "Ada-2", "b-"]


@pytest.mark.parametrize(
    ("claims", "pattern", "admitted"),
    [
        ({}, "*", True),
        ({"email": "A@Example.com", "email_verified": True}, "*@example.com", True),
        ({"email": "a@example.com"}, "*@example.com", False),
        ({"email": "a@example.com.evil.test", "email_verified": True}, "*@example.com", False),
        ({"groups": ["staff"]}, "group:staff", True),
        ({"groups": "not-staff"}, "group:staff", False),
    ],
)
def test_who_is_admitted(claims, pattern, admitted):
    assert is_admitted(claims, [pattern]) is admitted


async def test_an_open_stream_ends_with_its_key(team):
    client_of = await team(plugins=["memory"])
    ada = await client_of("ada")
    stream = asyncio.create_task(ada.get("/memory/events"))
    await asyncio.sleep(0.5)
    await cli("user", "remove", "ada")
    assert (await asyncio.wait_for(stream, 20)).status_code == 200
