"""What a Chat Completions server's failures look like to the user."""

import json
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from relay import Assistant, ModelError, Relay, RemoteModel
from relay.errors import WindowExceededError
from tests.support import chat_server
from tests.support.providers.stand_in import KEY


async def reply_of(url):
    async with RemoteModel("m", base_url=url, api_key=KEY) as model:
        hello = [{"role": "user", "content": "Hello"}]
        return [chunk async for chunk in model.stream(hello, details=True)]


@pytest.fixture
def failure(serve):
    async def failure(status, error):
        async def handler(_):
            headers = {"x-should-retry": "false"}
            return web.json_response({"error": error}, status=status, headers=headers)

        with pytest.raises(ModelError) as caught:
            await reply_of(await serve(handler))
        return caught.value

    return failure


async def test_a_wrapped_error_shows_its_cause(failure):
    raw = json.dumps({"error": {"message": "No credit left"}})
    metadata = {"raw": raw, "provider_name": "Acme"}
    error = await failure(400, {"message": "Provider returned error", "metadata": metadata})
    assert "Acme: No credit left" in str(error)
    assert error.status == 400


@pytest.mark.parametrize("echo", [KEY, f"{KEY[:5]}****{KEY[-4:]}", KEY[-12:], f"'{KEY[:20]}'"])
async def test_a_403_shows_its_cause_and_no_part_of_the_key(failure, echo):
    error = await failure(403, {"message": f"Key {echo} may not use this model"})
    assert "Key *** may not use this model" in str(error).replace("'", "")


@pytest.mark.parametrize("status", [400, 429])
async def test_a_rate_limit_is_not_a_full_window(failure, status):
    error = await failure(status, {"message": "Too many tokens per minute"})
    assert not isinstance(error, WindowExceededError)


async def test_a_code_alone_shows_a_full_window(failure):
    error = await failure(400, {"message": "Too much.", "code": "context_length_exceeded"})
    assert isinstance(error, WindowExceededError)


ERROR = {"error": {"code": 402, "message": "No credit left"}}


@pytest.mark.parametrize("event", [ERROR, {"choices": [{"finish_reason": "error", **ERROR}]}])
async def test_an_error_inside_a_stream_keeps_its_status(serve, event):
    with pytest.raises(ModelError, match="No credit left") as caught:
        await reply_of(await serve(chat_server(["Hi", event])))
    assert caught.value.status == 402


async def test_a_stream_may_be_split_at_any_byte(serve):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        event = 'data: {"choices": [{"delta": {"content": "é\u2028"}}]}\r\n\r\ndata: [DONE]'
        for byte in event.encode():
            await response.write(bytes([byte]))
        return response

    assert await reply_of(await serve(handler)) == ["é\u2028"]


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "model")])
    day, address = timedelta(days=1), x509.IPAddress(ip_address("127.0.0.1"))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "model.pem").write_bytes(signed.public_bytes(pem) + secret)
    return tmp_path / "model.pem"


@pytest.fixture
async def private_https(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = RawTestServer(chat_server("Hi"))
    await server.start_server(ssl=context)
    yield f"https://127.0.0.1:{server.port}/v1"
    await server.close()


async def test_ssl_cert_file_holds_on_a_private_address(private_https, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await reply_of(private_https) == ["Hi"]


async def test_an_untrusted_certificate_is_named(private_https):
    with pytest.raises(ModelError, match=r"not trusted\. Set SSL_CERT_FILE"):
        await reply_of(private_https)


async def test_a_models_requests_use_all_proxy_and_refuse_socks(serve, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)

    async def answer():
        async with RemoteModel("m", base_url="http://model.example/v1") as model:
            return await Assistant(model, Relay.load()).ask("Hi")

    monkeypatch.setenv("ALL_PROXY", await serve(chat_server("Hello.")))
    assert (await answer()).text == "Hello."
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    assert "ALL_PROXY names a SOCKS" in (await answer()).reason
