"""The HTTP API, in this process."""

import asyncio
import json
import os

import pytest
from aiohttp import web

from tests.support import OWNER, manifest

ADD = "!tasks add-task name=Tea"


async def begin(client, **body):
    return f"/conversations/{(await client.post('/conversations', json=body)).json()['id']}"


async def say(client, text, path=None, **body):
    reply = await client.post(
        f"{path or await begin(client)}/messages", json={"text": text, **body}
    )
    return reply.json()


async def test_an_approval_works_once_even_in_a_race(connect):
    client = await connect(ADD, "Added.")
    paused = await say(client, "Buy tea")
    assert paused["status"] == "paused"
    url = f"/approvals/{paused['approval']['id']}"
    assert (await client.post(url, json={"approve": "false"})).status_code == 422
    replies = await asyncio.gather(*(client.post(url, json={"approve": True}) for _ in range(5)))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409, 409]
    assert (await client.post(url, json={"approve": True})).status_code == 409
    assert (await client.post("/approvals/nope", json={"approve": True})).status_code == 404
    assert (await say(client, "!tasks list-tasks"))["text"].count("Tea") == 1


async def test_a_standing_permission_is_listed_and_withdrawn(connect):
    client = await connect()
    approval = (await say(client, ADD))["approval"]
    await client.post(f"/approvals/{approval['id']}", json={"approve": True, "always": True})
    assert (await say(client, ADD))["status"] == "done"
    [permission] = (await client.get("/permissions")).json()
    assert permission["text"] == "Run tasks add-task"
    await client.delete(f"/permissions/{permission['id']}")
    assert (await say(client, ADD))["status"] == "paused"


async def test_search_rename_export_and_delete(connect):
    client = await connect("Éclairs are 100% pastry.", "Hello.")
    path = await begin(client, zone="Asia/Tokyo")
    file = (await client.post("/assets?name=a.txt", content=b"flour")).json()
    await say(client, "What are they?", path, attachments=[file["id"]])
    await say(client, "Hi")
    await client.patch(path, json={"title": "Baking"})

    async def titles(words):
        return [
            c["title"] for c in (await client.get("/conversations", params={"q": words})).json()
        ]

    assert await titles("") == ["Hi", "Baking"]
    assert await titles("éCLAIRS baking") == ["Baking"]
    assert await titles("%") == ["Baking"]
    assert "Attached: a.txt\n\n## Assistant\n\nÉclairs" in (await client.get(f"{path}/export")).text
    assert (await client.get(path)).json()["messages"][0]["time"].endswith("+09:00")
    await client.delete(path)
    assert [(await client.get(p)).status_code for p in (path, f"/assets/{file['id']}")] == [
        404,
        404,
    ]


async def test_a_plugin_can_be_off_in_one_conversation(connect):
    client = await connect("!tasks list-tasks")
    path = await begin(client, plugins_off=["tasks"])
    assert (await say(client, "Hi", path))["text"] == "!tasks list-tasks"


async def test_every_route_is_behind_the_key(connect):
    client = await connect()
    paths = (await client.get("/openapi.json")).json()["paths"]
    del client.headers["Authorization"]
    assert (await client.get("http://localhost/healthz")).status_code == 200
    keyless = ("/healthz", "/hooks/{token}")
    routes = [(m, p) for p, methods in paths.items() for m in methods if p not in keyless]
    for method, path in [*routes, ("get", "/api/openapi.json"), ("post", "/mcp")]:
        for headers in (
            {},
            {"Authorization": "Bearer wrong"},
            {"Cookie": "relay_session=9999999999.x"},
        ):
            reply = await client.request(method, f"http://localhost{path}", headers=headers)
            assert reply.status_code == 401, path
    await client.post("/session", headers=OWNER)
    assert (await client.get("/conversations")).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 400),
        ({"Host": "relay.example:443", "Origin": "https://relay.example:443"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
async def test_host_and_origin(connect, headers, status):
    reply = await (await connect(server_names=["relay.example"])).post(
        "/conversations", headers=headers
    )
    assert reply.status_code == status
    assert "default-src 'none'" in reply.headers["content-security-policy"]


async def test_bodies_have_limits(connect):
    client = await connect()
    assert "1 MB" in (await say(client, "x" * 1_000_001))["error"]

    async def endless():
        while True:
            yield bytes(1_000_000)

    assert (await client.post("/assets?name=a", content=endless())).status_code == 413


@pytest.mark.parametrize("kind", ["text/html", "image/svg+xml"])
async def test_a_download_cannot_run_in_the_page(connect, kind):
    client = await connect()
    label = await client.post(
        '/assets?name=a"%0d.x', content=b"<script>", headers={"Content-Type": kind}
    )
    headers = (await client.get(f"/assets/{label.json()['id']}")).headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"] == "attachment; filename*=UTF-8''a%22.x"
    assert "sandbox" in headers["content-security-policy"]


def keyed(name="api"):
    plugin = {
        "name": name,
        "settings": [{"name": "url"}],
        "auth": {"type": "bearer", "optional": True},
    }
    return json.dumps(manifest("{url}", plugin=plugin))


@pytest.fixture
async def listeners(serve):
    """Two services, and the credentials that they were sent."""
    heard = []

    async def handler(request):
        heard.append(request.headers.get("Authorization"))
        return web.Response(text=f"You sent {heard[-1]}")

    return await serve(handler), await serve(handler), heard


async def test_a_secret_is_encrypted_hidden_and_bound_to_its_origin(connect, listeners, home):
    first, second, heard = listeners
    client = await connect()
    await client.post("/plugins", json={"manifest": keyed()})
    values = {"settings": {"url": first}, "secrets": {"token": "s3cret"}}
    replies = [await client.patch("/plugins/api/values", json=values), await client.get("/plugins")]
    replies.append(
        await client.patch("/plugins/api/values", json={"secrets": {"token": ["s3cret"]}})
    )
    assert (await say(client, "!api go"))["text"] == "You sent Bearer ***"
    assert not any("s3cret" in reply.text for reply in replies)
    assert not any(b"s3cret" in path.read_bytes() for path in home.glob("*") if path.is_file())

    elsewhere = json.loads(keyed()) | {"apiURL": second}
    await client.post("/plugins", json={"manifest": json.dumps(elsewhere)})
    assert "not a public address" in (await say(client, "!api go"))["text"]
    await client.post("/plugins", json={"manifest": keyed()})
    await client.patch("/plugins/api/values", json={"settings": {"url": second}})
    await say(client, "!api go")
    assert heard == ["Bearer s3cret", None]


async def test_the_operators_variables_serve_only_their_own_plugin(
    connect, listeners, tmp_path, monkeypatch
):
    first, second, heard = listeners
    own = json.loads(keyed("own")) | {"settings": [{"name": "url", "default": first}]}
    (tmp_path / "own.json").write_text(json.dumps(own))
    monkeypatch.setenv("RELAY_OWN__TOKEN", "for-own")
    monkeypatch.setenv("RELAY_GITEA__TOKEN", "for-gitea")
    client = await connect(plugins=["own.json"])
    await say(client, "!own go")
    assert (await client.post("/plugins", json={"manifest": keyed("own")})).status_code == 409
    await client.post("/plugins", json={"manifest": keyed("gitea")})
    for name in ("own", "gitea"):
        await client.patch(f"/plugins/{name}/values", json={"settings": {"url": second}})
        await say(client, f"!{name} go")
    assert heard == ["Bearer for-own", None, None]


async def test_a_lost_key_is_explained(connect, home):
    client = await connect()
    await client.post("/plugins", json={"bundled": "github"})
    await client.patch("/plugins/github/values", json={"secrets": {"token": "s3cret"}})
    (home / "secrets.key").unlink()
    assert (
        "enter it again"
        in (await (await connect()).get("/plugins")).json()["plugins"][0]["problem"]
    )


async def test_an_edit_on_disk_reloads_and_a_broken_one_keeps_the_last(connect, tmp_path):
    path = tmp_path / "api.json"
    path.write_text(json.dumps(manifest()))
    client = await connect(plugins=[path])

    async def after(text, stamp):
        path.write_text(text)
        os.utime(path, (stamp, stamp))
        [plugin] = (await client.get("/plugins")).json()["plugins"]
        return plugin["commands"][0]["name"], plugin["problem"]

    name, problem = await after(json.dumps(manifest(name="new")), 1)
    assert name == "new"
    assert problem is None
    name, problem = await after("{", 2)
    assert name == "new"
    assert "api.json:1" in problem
    name, problem = await after(json.dumps(manifest()), 3)
    assert name == "go"
    assert problem is None


async def test_review_and_try_a_draft(connect, serve):
    spec = {
        "openapi": "3.1.0",
        "info": {"title": "Pets"},
        "paths": {"/pets": {"get": {}, "delete": {}}},
    }

    async def handler(request):
        return web.json_response(spec if request.path == "/spec" else "gone")

    url = await serve(handler)
    refused = await (await connect()).post("/drafts/review", json={"url": f"{url}/spec"})
    assert "not a public address" in refused.json()["error"]
    client = await connect(allow_hosts=[url])
    review = (await client.post("/drafts/review", json={"url": f"{url}/spec"})).json()
    assert review["destinations"] == [
        {"address": url, "gets_secret": True, "refused": False, "may_allow": False}
    ]
    assert [(c["command"], c["effect"]) for c in review["changes"]] == [
        ("delete-pets", "destructive")
    ]

    trial = {"manifest": review["manifest"], "call": "!pets delete-pets"}
    asked = (await client.post("/drafts/call", json=trial)).json()
    assert asked["status"] == "pending"
    assert (await client.post("/drafts/call", json=trial | {"approve": asked["ticket"]})).json()[
        "text"
    ] == "gone"
    again = await client.post("/drafts/call", json=trial | {"approve": asked["ticket"]})
    assert again.status_code == 409
    half = json.dumps(spec | {"info": {"title": "\ud83d"}, "servers": [{"url": url}]})
    bad = await client.post("/drafts/review", json={"text": half, "api_url": "http://["})
    assert bad.status_code == 400
    for text in (half, '{\n"nme": 1}', "openapi: [", "", '{"swagger": "2.0", "paths": 3}'):
        assert (await client.post("/drafts/review", json={"text": text})).status_code in (200, 400)
