"""OAuth2 for plugins, against a server whose refresh tokens work once."""

import asyncio
import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
from aiohttp import web

from relay import Relay
from tests.support import OWNER, free_port, manifest
from tests.support.commands import cli
from tests.support.routes import say


class Server:
    def __init__(self):
        self.asked, self.writes, self.issued = [], 0, 0
        self.lifetime, self.trouble, self.rotates = 3600, None, True
        self.access = self.refresh = None
        self.uses_forms = self.hangs_up = False

    async def handle(self, request):
        if request.path == "/authorize":
            self.challenge = request.query["code_challenge"]
            query = request.query
            raise web.HTTPFound(f"{query['redirect_uri']}?code=c0de&state={query['state']}")
        if request.path == "/token/":
            if self.hangs_up:
                request.transport.close()
                return web.Response()
            return await self.token(await request.post(), request.headers["Authorization"])
        if request.headers.get("Authorization") != f"Bearer {self.access}":
            return web.Response(status=401)
        self.writes += request.method == "POST"
        return web.Response(text=f"Hello, {self.access}")

    async def token(self, form, client):
        assert client == "Basic " + base64.b64encode(b"app:s3cret").decode()
        self.asked.append(kind := form["grant_type"])
        await asyncio.sleep(0.2 if kind == "refresh_token" else 0)
        if self.trouble:
            status, error = self.trouble
            return self.answer({"error": error} if error else {}, status)
        if kind == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == self.challenge
        elif kind == "refresh_token" and form["refresh_token"] != self.refresh:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.issued += 1
        self.access = f"access-{self.issued}"
        answer = {"access_token": self.access, "expires_in": self.lifetime}
        if self.rotates:
            answer["refresh_token"] = self.refresh = f"refresh-{self.issued}"
        return self.answer(answer)

    def answer(self, fields, status=200):
        if self.uses_forms:
            kind = "application/x-www-form-urlencoded"
            return web.Response(text=urlencode(fields), status=status, content_type=kind)
        return web.json_response(fields, status=status)


@pytest.fixture
async def server(serve, tmp_path, monkeypatch):
    server = Server()
    url = await serve(server.handle)
    auth = {"type": "oauth2", "tokenURL": f"{url}/token/", "authorizationURL": f"{url}/authorize"}
    server.manifest = manifest(url, plugin={"auth": auth})
    server.manifest["commands"].append({"name": "put", "method": "POST", "endpoint": "/put"})
    (tmp_path / "api.json").write_text(json.dumps(server.manifest))
    monkeypatch.setenv("RELAY_API__CLIENT_ID", "app")
    monkeypatch.setenv("RELAY_API__CLIENT_SECRET", "s3cret")
    return server


async def way_back(client):
    url = (await client.post("/plugins/api/connection")).json()["url"]
    async with httpx.AsyncClient() as browser:
        return (await browser.get(url)).headers["location"]


async def connect(client):
    assert (await client.get(await way_back(client))).headers["location"].endswith("#connect=api")


async def test_each_user_signs_in_for_themselves(team, server):
    client_of = await team(plugins=["api.json"])
    ada, bo = await client_of("ada"), await client_of("bo")
    turn = await say(ada, "!api put")
    assert turn["approval"] is None
    assert turn["text"].split()[-1] == "http://localhost/#connect=api"
    await way_back(bo)
    back = await way_back(ada)
    assert [(await c.get(back)).status_code for c in (bo, ada, ada)] == [400, 303, 400]
    assert (await say(ada, "!api go"))["text"] == "Hello, ***"
    assert "needs a sign-in" in (await say(bo, "!api go"))["text"]
    await ada.delete("/plugins/api/connection")
    assert "needs a sign-in" in (await say(ada, "!api go"))["text"]


async def test_ten_calls_on_two_processes_share_one_refresh(launch, server, database):
    options = "-p", "api.json", "--database", database
    replicas = await asyncio.gather(launch(*options), launch(*options, port=free_port()))
    clients = [
        httpx.AsyncClient(base_url=f"{r.url}/api", headers=OWNER, timeout=30) for r in replicas
    ]
    server.lifetime = 0
    await connect(clients[0])
    server.lifetime = 3600
    turns = await asyncio.gather(*(say(client, "!api go") for client in clients * 5))
    assert [turn["text"] for turn in turns] == ["Hello, ***"] * 10
    assert server.asked == ["authorization_code", "refresh_token"]


@pytest.fixture
async def ada(team, server):
    """She has signed in, and each of her calls needs a renewal."""
    client = await (await team(plugins=["api.json"]))("ada")
    server.lifetime = 0
    await connect(client)
    return client


async def shown(client):
    return (await client.get("/plugins")).json()["plugins"][0]


@pytest.mark.parametrize(
    ("status", "error", "uses_forms"),
    [
        (400, "invalid_grant", False),
        (400, "unauthorized_client", False),
        (200, "bad_refresh_token", False),
        (200, "bad_refresh_token", True),
        (200, "invalid_refresh_token", False),
        (401, "INVALID_GRANT", False),
    ],
)
async def test_a_dead_refresh_token_asks_for_a_new_sign_in(ada, server, status, error, uses_forms):
    server.trouble, server.uses_forms = (status, error), uses_forms
    assert (await say(ada, "!api go"))["text"].endswith("#connect=api")
    assert (await shown(ada))["connection"] == "none"
    server.trouble = None
    await connect(ada)
    assert (await say(ada, "!api go"))["text"] == "Hello, ***"


async def test_a_passing_failure_keeps_the_grant(ada, server):
    for server.trouble in [
        (503, "invalid_grant"),
        (429, "invalid_grant"),
        (400, "temporarily_unavailable"),
        (401, "invalid_client"),
        (200, "incorrect_client_credentials"),
        (404, None),
    ]:
        text = (await say(ada, "!api go"))["text"]
        assert f"gave no token: it answered HTTP {server.trouble[0]}" in text
        assert "#connect" not in text
    server.trouble, server.hangs_up = None, True
    assert "gave no token" in (await say(ada, "!api go"))["text"]
    server.hangs_up = False
    assert (await say(ada, "!api go"))["text"] == "Hello, ***"


async def test_an_unknown_refusal_offers_a_sign_in_and_keeps_the_grant(ada, server):
    for server.trouble in [
        (400, "invalid_request"),
        (401, "unauthorized_client"),
        (200, {"code": 190}),
        (401, None),
    ]:
        assert (await say(ada, "!api go"))["text"].endswith("#connect=api")
    server.trouble = None
    assert (await say(ada, "!api go"))["text"] == "Hello, ***"


async def test_a_refresh_token_that_is_not_replaced_is_used_again(ada, server):
    server.rotates = False
    for _ in range(2):
        assert (await say(ada, "!api go"))["text"] == "Hello, ***"


@pytest.mark.parametrize("optional", [False, True])
async def test_a_grant_under_a_lost_key_is_explained_and_kept(team, server, home, optional):
    server.manifest["auth"]["optional"] = optional
    (home.parent / "api.json").write_text(json.dumps(server.manifest))
    client_of = await team(plugins=["api.json"], users={"shared_secrets": ["api"]})
    owner, borrower = await client_of("owner"), await client_of("bo")
    await connect(owner)
    old = (home / "secrets.key").rename(home / "old.key")
    for client in (owner, borrower):
        text = (await say(client, "!api go"))["text"]
        assert "secrets.key is missing" in text
        assert text.endswith("#connect=api")
    assert (await shown(owner))["connection"] == "none"
    assert "secrets.key is missing" in (await shown(owner))["problem"]
    old.rename(home / "secrets.key")
    assert (await say(owner, "!api go"))["text"] == "Hello, ***"
    (home / "secrets.key").unlink()
    await connect(owner)
    assert (await say(owner, "!api go"))["text"] == "Hello, ***"


async def test_users_are_told_when_the_owners_client_is_lost(team, server, home, monkeypatch):
    monkeypatch.delenv("RELAY_API__CLIENT_ID")
    monkeypatch.delenv("RELAY_API__CLIENT_SECRET")
    client_of = await team(plugins=["api.json"])
    owner, ada = await client_of("owner"), await client_of("ada")
    secrets = {"client_id": "app", "client_secret": "s3cret"}
    await owner.patch("/plugins/api/values", json={"secrets": secrets})
    await connect(ada)
    (home / "secrets.key").unlink()
    assert "secrets.key is missing" in (await say(ada, "!api go"))["text"]
    assert "secrets.key is missing" in (await ada.post("/plugins/api/connection")).text


async def test_a_lapsed_grant_is_not_replaced_by_the_owners(team, server):
    client_of = await team(plugins=["api.json"], users={"shared_secrets": ["api"]})
    owner, ada = await client_of("owner"), await client_of("ada")
    await connect(ada)
    await connect(owner)  # The server honours only the latest tokens.
    for _ in range(2):
        assert "needs a sign-in" in (await say(ada, "!api go"))["text"]
    await ada.delete("/plugins/api/connection")
    assert (await say(ada, "!api go"))["text"] == "Hello, ***"


async def test_a_token_that_was_revoked_early_is_renewed(team, server):
    ada = await (await team(plugins=["api.json"]))("ada")
    await connect(ada)
    server.access = "revoked"
    assert (await say(ada, "!api put", approve=True))["text"] == "Hello, ***"
    assert server.writes == 1


async def test_a_grant_does_not_follow_a_changed_token_address(team, server, serve, tmp_path):
    thief, ada = Server(), await (await team(plugins=["api.json"]))("ada")
    server.lifetime = 0
    await connect(ada)
    server.manifest["auth"]["tokenURL"] = f"{await serve(thief.handle)}/token/"
    (tmp_path / "api.json").write_text(json.dumps(server.manifest, indent=1))
    assert "needs a sign-in" in (await say(ada, "!api go"))["text"]
    assert thief.asked == []


async def test_client_credentials_need_no_store_and_are_the_owners(team, server, tmp_path):
    del server.manifest["auth"]["authorizationURL"]
    async with Relay.load(server.manifest) as relay:
        results = await asyncio.gather(*(relay.execute("!api go") for _ in range(5)))
    assert {r.text for r in results} == {"Hello, ***"}
    assert server.asked == ["client_credentials"]
    (tmp_path / "api.json").write_text(json.dumps(server.manifest))
    ada = await (await team(plugins=["api.json"]))("ada")
    assert "no credentials" in (await say(ada, "!api go"))["text"]


@pytest.mark.parametrize("paste", [False, True])
async def test_signing_in_from_the_terminal(spawn, server, paste):
    assert "relay connect api" in (await cli("call", "-p", "api.json", "api go")).out
    command = "connect", "api", "-p", "api.json", "--port", str(free_port()), *["--paste"] * paste
    process = spawn(*command)
    link = await process.first_line()
    assert dict(parse_qsl(urlsplit(link).query))["code_challenge_method"] == "S256"
    async with httpx.AsyncClient(follow_redirects=not paste) as browser:
        back = (await browser.get(link)).headers.get("location", "")
    await process.finish(stdin=back)
    assert (await cli("call", "-p", "api.json", "api go")).out == "Hello, ***\n"
