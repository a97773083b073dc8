"""Signing in to an MCP server, against the SDK's own authorization server."""

import asyncio
import json
import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from aiohttp import web
from starlette.responses import JSONResponse

from relay import Relay
from tests.net.test_tls import issue
from tests.support import free_port
from tests.support.commands import cli, succeed
from tests.support.remote_mcp import AuthorizationServer, RemoteServer
from tests.support.routes import say

ECHO, LINK = "!remote echo text=hello", "http://localhost/#connect=remote"
COMMANDS = [
    {"name": "echo", "effect": "read", "args": [{"name": "text"}]},
    {"name": "headers", "effect": "read"},
    {"name": "save"},
]


def write_files(server, **auth):
    head = {"name": "remote", "apiURL": server.url, "mcp": "http"}
    manifest = {**head, "auth": {"type": "oauth2", **auth}, "commands": COMMANDS}
    Path("remote.json").write_text(json.dumps(manifest))
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"remote": {"url": server.url}}}))


@pytest.fixture
async def issuer(start):
    return await start(AuthorizationServer())


@pytest.fixture
async def server(start, issuer, request):
    server = await start(RemoteServer(getattr(request, "param", "sessions"), issuer))
    write_files(server)
    return server


@pytest.fixture
def users(team, server, issuer):
    async def users(*names, file="remote.json", **options):
        client_of = await team(**{"plugins": [file], "allow_hosts": [issuer.authority], **options})
        return [await client_of(name) for name in names]

    return users


@pytest.fixture
async def ada(users):
    [ada] = await users("ada")
    await connect(ada)
    return ada


async def begin(client):
    return await client.post("/plugins/remote/connection")


async def agree(link):
    async with httpx.AsyncClient() as browser:
        return (await browser.get(link)).headers["location"]


async def connect(client):
    """Returns what the link asked for."""
    link = (await begin(client)).json()["url"]
    assert (await client.get(await agree(link))).headers["location"] == LINK
    return dict(parse_qsl(urlsplit(link).query))


async def said(client, line=ECHO):
    return (await say(client, line, approve=True))["text"]


async def shown(client):
    return (await client.get("/plugins")).json()["plugins"][0]


async def change_metadata(issuer, changes):
    path = "/.well-known/oauth-authorization-server"
    async with httpx.AsyncClient() as client:
        issuer.instead[path] = JSONResponse(
            (await client.get(issuer.origin + path)).json() | changes
        )


async def connect_in_terminal(spawn, *arguments):
    process = spawn("connect", *arguments, "--port", free_port())
    async with httpx.AsyncClient(follow_redirects=True) as browser:
        await browser.get(await process.first_line())
    return await process.finish()


@pytest.mark.parametrize("server", ["sessions", "newest", "sse"], indirect=True)
async def test_each_user_signs_in_for_themselves(users):
    ada, bo = await users("ada", "bo")
    assert (await shown(ada))["needs"] == "A sign-in."
    assert (await said(ada)).endswith(LINK)
    await connect(ada)
    assert (await shown(ada))["connection"] == "connected"
    assert await said(ada) == "hello"
    assert (await said(bo)).endswith(LINK)
    await ada.delete("/plugins/remote/connection")
    assert (await said(ada)).endswith(LINK)


async def test_nobody_approves_a_write_that_needs_a_sign_in(users):
    [ada] = await users("ada")
    assert (await say(ada, "!remote save"))["approval"] is None


async def test_the_link_names_the_resource_and_the_scope_of_the_challenge(users, server):
    asked = await connect(*await users("ada"))
    assert asked["resource"] == server.url
    assert asked["scope"] == "read"
    assert asked["code_challenge_method"] == "S256"


async def test_a_manifest_may_choose_the_scopes(users, server):
    write_files(server, scopes=["read", "write"])
    [ada] = await users("ada")
    await connect(ada)
    assert await said(ada, "!remote save") == "Saved"


async def test_a_token_is_masked_even_if_it_was_renewed_during_the_call(ada, issuer):
    assert await said(ada, "!remote headers") == "You sent Bearer ***"
    issuer.access.clear()
    assert await said(ada, "!remote headers") == "You sent Bearer ***"


async def test_no_token_or_registration_is_stored_as_it_is(ada, issuer, home):
    await begin(ada)
    clients = issuer.clients.values()
    secrets = [*issuer.access, *issuer.refresh, *(one.client_secret for one in clients)]
    stored = b"".join(path.read_bytes() for path in home.glob("relay.db*") if path.is_file())
    assert len(secrets) == 4
    assert [secret for secret in secrets if secret.encode() in stored] == []


async def test_calls_at_once_share_one_renewal_and_keep_their_session(ada, issuer, server):
    await said(ada)
    issuer.access.clear()
    assert await asyncio.gather(*(said(ada) for _ in range(5))) == ["hello"] * 5
    assert issuer.renewals == 1
    assert len(server.sent("initialize")) == 1


@pytest.mark.parametrize("gives_secrets", [True, False])
async def test_a_token_is_renewed_before_it_expires(users, issuer, gives_secrets):
    [ada] = await users("ada")
    issuer.lifetime, issuer.gives_secrets = 1, gives_secrets
    await connect(ada)
    issuer.lifetime = 3600
    await asyncio.sleep(0.9)
    assert await said(ada) == "hello"
    assert issuer.renewals == 1


@pytest.mark.parametrize("forgotten", ["refresh", "clients"])
async def test_a_grant_that_cannot_be_renewed_needs_a_new_sign_in(ada, issuer, forgotten):
    issuer.access.clear()
    getattr(issuer, forgotten).clear()
    assert (await said(ada)).endswith(LINK)
    await connect(ada)
    assert await said(ada) == "hello"


async def test_an_outage_of_the_issuer_keeps_the_grant(ada, issuer):
    issuer.access.clear()
    issuer.is_down = True
    assert "gave no token: it answered HTTP 503" in await said(ada)
    issuer.is_down = False
    assert await said(ada) == "hello"


@pytest.mark.parametrize("server", ["sessions", "sse"], indirect=True)
async def test_the_next_sign_in_adds_a_scope_that_was_missing(ada, server):
    assert "needs more permissions for this (write)" in await said(ada, "!remote save")
    assert await said(ada) == "hello"
    assert (await connect(ada))["scope"] == "read write"
    assert await said(ada, "!remote save") == "Saved"
    assert server.saved == 1


async def test_a_client_can_be_registered_by_hand(users, issuer):
    issuer.registers = False
    owner, ada = await users("owner", "ada")
    advice = (await begin(ada)).text
    assert "come back to http://localhost/oauth/callback/remote" in advice
    assert "id and secret on the Plugins page" in advice
    issuer.add_client("app", "the-clients-secret", "http://localhost/oauth/callback/remote")
    secrets = {"client_id": "app", "client_secret": "the-clients-secret"}
    await owner.patch("/plugins/remote/values", json={"secrets": secrets})
    await connect(ada)
    issuer.access.clear()
    assert await said(ada) == "hello"


async def test_a_manifest_may_name_the_addresses_itself(users, server, issuer, monkeypatch):
    urls = {"authorizationURL": f"{issuer.origin}/authorize", "tokenURL": f"{issuer.origin}/token"}
    parameters = {"resource": server.url}
    write_files(server, **urls, scopes=["read"], clientAuth="body", parameters=parameters)
    issuer.add_client("app", "the-clients-secret", "http://localhost/oauth/callback/remote")
    monkeypatch.setenv("RELAY_REMOTE__CLIENT_ID", "app")
    monkeypatch.setenv("RELAY_REMOTE__CLIENT_SECRET", "the-clients-secret")
    [ada] = await users("ada")
    assert (await said(ada)).endswith(LINK)
    await connect(ada)
    assert await said(ada) == "hello"


async def test_an_issuer_at_a_private_address_is_not_contacted(users, issuer):
    [owner] = await users("owner", allow_hosts=[])
    assert f"{issuer.authority} is not a public" in (await begin(owner)).text
    assert issuer.requests == 0


@pytest.mark.parametrize("key", ["authorization", "registration", "token"])
async def test_each_address_that_an_issuer_names_passes_the_guard(users, issuer, start, key):
    other = await start(AuthorizationServer())
    await change_metadata(issuer, {f"{key}_endpoint": f"{other.origin}/there"})
    [owner] = await users("owner")
    if (answer := await begin(owner)).is_success:
        answer = await owner.get(await agree(answer.json()["url"]))
    assert f"{other.authority} is not a public" in answer.text
    assert other.requests == 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"issuer": "https://other.example"}, "has a different issuer"),
        ({"code_challenge_methods_supported": []}, "does not advertise PKCE with S256."),
        ({"grant_types_supported": ["client_credentials"]}, "give `auth` a `tokenURL`"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "Expected an http or https URL"),
    ],
)
async def test_an_unfit_issuer_is_refused_with_the_cause(users, issuer, changes, cause):
    await change_metadata(issuer, changes)
    error = (await begin(*await users("ada"))).json()["error"]
    assert cause in error
    assert "ServerSettings" not in error


async def test_a_code_from_another_issuer_is_not_redeemed(users, issuer):
    [ada] = await users("ada")
    back = await agree((await begin(ada)).json()["url"])
    assert "iss is not" in (await ada.get(f"{back}&iss=https://other.example")).text
    assert issuer.access == {}


@pytest.mark.parametrize("kind", ["sessions", "sse"])
async def test_a_listed_server_says_how_to_sign_in_and_then_works(spawn, start, issuer, kind):
    write_files(await start(RemoteServer(kind, issuer)))
    options = "-p", "mcp.json", "--allow-host", issuer.authority
    refused = await cli("call", ECHO, *options)
    assert "run `relay connect remote`" in refused.out + refused.err
    assert (await connect_in_terminal(spawn, "remote", *options)).code == 0
    assert (await succeed("call", ECHO, *options)).out == "hello\n"


async def test_a_missing_scope_is_remembered_from_one_command_to_the_next(spawn, server, issuer):
    options = "-p", "mcp.json", "--allow-host", issuer.authority
    await connect_in_terminal(spawn, "remote", *options)
    assert (await cli("call", "!remote save", "--yes", *options)).code == 1
    await connect_in_terminal(spawn, "remote", *options)
    assert (await succeed("call", "!remote save", "--yes", *options)).out == "Saved\n"


async def test_the_owners_sign_in_to_a_listed_server_serves_nobody_else(users):
    owner, ada = await users("owner", "ada", file="mcp.json")
    await connect(owner)
    assert await said(owner) == "hello"
    assert (await said(ada)).endswith(LINK)
    await connect(ada)
    assert await said(ada) == "hello"


async def test_a_listed_server_that_asks_for_nothing_needs_no_sign_in(users, server):
    server.issuer = None
    [owner] = await users("owner", file="mcp.json")
    assert (await shown(owner))["needs"] is None
    assert "did not ask for authorization" in (await begin(owner)).text


async def test_a_listed_server_with_its_own_key_has_no_sign_in(server):
    entry = {"url": server.url, "headers": {"authorization": "Bearer mistyped"}}
    Path("own.json").write_text(json.dumps({"mcpServers": {"remote": entry}}))
    refused = await cli("connect", "remote", "-p", "own.json")
    assert "answered HTTP 401" in refused.err
    assert "no Authorization header" in refused.err


async def test_the_library_takes_a_ready_token(ada, issuer):
    # Loading waits for the server, which answers on this thread.
    async with await asyncio.to_thread(Relay.load, "mcp.json") as relay:
        assert "RELAY_REMOTE__TOKEN" in (await relay.execute(ECHO)).text
    secrets = {"remote": {"token": next(iter(issuer.access))}}
    async with await asyncio.to_thread(Relay.load, "mcp.json", secrets=secrets) as relay:
        assert (await relay.execute(ECHO)).text == "hello"


async def test_an_imported_server_gets_its_tools_after_the_sign_in(spawn, server, issuer):
    allow = "--allow-host", issuer.authority
    imported = await succeed("import", server.url, "--name", "remote", "-o", "new.json", *allow)
    assert "relay connect remote" in imported.err
    options = "-p", "new.json", *allow
    assert "relay connect remote" in (await cli("accept", "remote", "--yes", *options)).err
    assert "relay accept remote" in (await connect_in_terminal(spawn, "remote", *options)).err
    await succeed("accept", "remote", "--yes", *options)
    assert (await succeed("call", ECHO, *options)).out == "hello\n"


async def test_an_import_names_the_issuer_that_the_guard_refused(server, issuer):
    assert f"--allow-host {issuer.authority}" in (await cli("import", server.url)).err


async def test_an_address_that_only_wants_a_key_is_not_imported_as_a_server(serve):
    async def refuse(request):
        return web.Response(status=401)

    refused = await cli("import", await serve(refuse))
    assert refused.code == 1
    assert "RELAY_NAME__TOKEN" in refused.err


async def test_a_trusted_certificate_serves_the_sign_in_and_the_renewal(start, team):
    issue("server")
    issuer = AuthorizationServer()
    server = RemoteServer(issuer=issuer)
    issuer.key_file = server.key_file = "server.key"
    await start(issuer)
    write_files(await start(server))
    options = {"allow_hosts": [issuer.authority], "certificates": {"remote": "server.pem"}}
    ada = await (await team(plugins=["remote.json"], **options))("ada")
    async with httpx.AsyncClient(verify=ssl.create_default_context(cafile="server.pem")) as browser:
        back = await browser.get((await begin(ada)).json()["url"])
    await ada.get(back.headers["location"])
    issuer.access.clear()
    assert await said(ada) == "hello"
    assert issuer.renewals == 1
