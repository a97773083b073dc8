"""Certificates that the operator trusts, and refusals that name their cause."""

import asyncio
import json
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from relay import Relay, RelayError
from relay.service.config import Config
from relay.service.installation import Installation
from tests.support import manifest
from tests.support.commands import cli
from tests.support.routes import say

PEM = serialization.Encoding.PEM
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))


def issue(name, *, by=None, host=LOOPBACK, days=(-1, 1), is_authority=False):
    """Writes NAME.pem, and NAME.key with the certificate and its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    own = SimpleNamespace(key=key, subject=subject)
    start, end = (datetime.now(UTC) + timedelta(days=count) for count in days)
    pem = (
        x509.CertificateBuilder((by or own).subject, subject, key.public_key(), 1, start, end)
        .add_extension(x509.SubjectAlternativeName([host]), critical=False)
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .sign((by or own).key, hashes.SHA256())
        .public_bytes(PEM)
    )
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path(f"{name}.pem").write_bytes(pem)
    Path(f"{name}.key").write_bytes(secret + pem)
    return own


async def answer(request):
    if request.path == "/mcp":
        return await answer_as_mcp(request)
    return web.json_response({"access_token": "a-token", "said": "reached"})


async def answer_as_mcp(request):
    message = await request.json() if request.method == "POST" else {}
    if "id" not in message:
        return web.Response(status=202 if message else 405)
    server = {"name": "api", "version": "1"}
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": server,
        },
        "tools/list": {"tools": [{"name": "go", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "reached"}]},
    }.get(message["method"])
    body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], **body})


@pytest.fixture
async def https():
    servers = []

    async def https(**options):
        issue("server", **options)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.key")
        servers.append(RawTestServer(answer))
        await servers[-1].start_server(ssl=context)
        return f"https://127.0.0.1:{servers[-1].port}"

    yield https
    for server in servers:
        await server.close()


async def text_of(document, file="server.pem", **options):
    # On a thread, as loading waits for an MCP server that this loop runs.
    relay = await asyncio.to_thread(Relay.load, document, certificates={"api": file}, **options)
    async with relay:
        return (await relay.execute("!api go", approve=True)).text


@pytest.mark.parametrize("file", ["authority.pem", "server.pem"])
async def test_an_authority_or_the_servers_own_certificate_will_do(https, file):
    url = await https(by=issue("authority", is_authority=True))
    assert "reached" in await text_of(manifest(url), file)


@pytest.mark.parametrize(
    "saved",
    [
        lambda pem: pem.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda pem: pem.encode("utf-16"),
        lambda pem: f"subject=Café\n{pem}".encode(),
        lambda pem: Path("server.key").read_bytes(),
        ssl.PEM_cert_to_DER_cert,
    ],
)
async def test_a_certificate_is_read_however_it_was_saved(https, tmp_path, saved):
    url = await https()
    (tmp_path / "saved").write_bytes(saved((tmp_path / "server.pem").read_text()))
    assert "reached" in await text_of(manifest(url), tmp_path / "saved")


async def test_another_plugin_does_not_borrow_a_trusted_connection(https):
    document = manifest(await https())
    environ = {"RELAY_API__CERTIFICATE": "server.pem"}
    async with Relay.load(document, document | {"name": "other"}, environ=environ) as relay:
        assert (await relay.execute("!api go")).status == "ok"
        assert "is not trusted" in (await relay.execute("!other go")).text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": x509.DNSName("nas.example")}, "is for another host name, not for 127.0.0.1"),
        ({"days": (-2, -1)}, "has expired"),
        ({"days": (1, 2)}, "is not valid yet"),
    ],
)
async def test_a_trusted_certificate_is_still_checked(https, options, cause):
    text = await text_of(manifest(await https(**options)))
    assert cause in text
    assert "not trusted" not in text


async def test_a_certificate_other_than_the_trusted_one_is_refused(https):
    issue("other")
    assert "does not match the one" in await text_of(manifest(await https()), "other.pem")


async def test_a_server_without_tls_is_named(serve):
    issue("server")
    url = (await serve(answer)).replace("http:", "https:")
    assert "does not speak TLS" in await text_of(manifest(url))


async def test_trust_covers_a_login_and_oauth(https):
    url = await https()
    login = {"type": "login", "endpoint": "/login", "password": "p", "token": "access_token"}
    oauth = {"type": "oauth2", "tokenURL": f"{url}/token"}
    for auth, secret in ((login, "password"), (oauth, "client_id")):
        document = manifest(url, plugin={"auth": auth})
        assert "reached" in await text_of(document, secrets={"api": {secret: "s3cret"}})


async def test_trust_covers_a_remote_mcp_server(https):
    assert await text_of({"mcpServers": {"api": {"url": f"{await https()}/mcp"}}}) == "reached"


async def test_a_path_in_relay_toml_starts_from_that_file(https, tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(manifest(await https())))
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/relay.toml").write_text('[certificates]\napi = "../server.pem"')
    called = await cli("call", "--config", "etc/relay.toml", "-p", "api.json", "!api go")
    assert "reached" in called.out


async def test_a_member_has_the_trust_at_the_owners_address(https, team, tmp_path):
    url = await https()
    document = manifest("{url}", plugin={"settings": [{"name": "url", "default": url}]})
    (tmp_path / "api.json").write_text(json.dumps(document))
    options = {"plugins": ["api.json"], "certificates": {"api": "server.pem"}}
    ada = await (await team(**options))("ada")
    assert "reached" in (await say(ada, "!api go"))["text"]


async def test_a_member_cannot_take_trust_elsewhere(tmp_path):
    issue("server")
    document = manifest(
        "{url}", plugin={"settings": [{"name": "url", "default": "https://a.test"}]}
    )
    (tmp_path / "api.json").write_text(json.dumps(document))
    certificates = dict.fromkeys(["api", "own"], "server.pem")
    config = Config(plugins=["api.json"], certificates=certificates, users={"own_plugins": True})
    async with Installation(config) as installation:
        plugins = installation.workspace("ada").plugins
        moved = await plugins.configure("api", {"url": "https://b.test"}, {})
        added = await plugins.add(json.dumps(manifest() | {"name": "own"}))
    assert moved.certificate is None
    assert added.certificate is None


@pytest.mark.parametrize(("file", "cause"), [("none", "cannot be read"), ("empty", "holds no")])
def test_a_file_without_a_certificate_is_refused(tmp_path, file, cause):
    (tmp_path / "empty").touch()
    with pytest.raises(RelayError, match=cause):
        Relay.load(manifest(), certificates={"api": file})


async def test_verification_cannot_be_turned_off(tmp_path):
    (tmp_path / "relay.toml").write_text("[certificates]\napi = false")
    assert "cannot be turned off" in (await cli("call", "!api go")).err
