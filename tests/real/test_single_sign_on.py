"""Who is admitted, against a real OIDC provider that places claims as Entra and Okta do."""

import httpx
import pytest

from relay.service.config import Config
from relay.testing import ScriptedModel
from relay.web.app import build_app
from tests.support import KEY, services

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("single-sign-on")]

EMAIL, OTHER = {"email": "ada@example.com"}, {"email": "ada@example.org"}
VERIFIED = {**EMAIL, "email_verified": True}
ADMITTED = {
    "entra": {"id_token": {**EMAIL, "xms_edov": True}, "userinfo": EMAIL},
    "entra-group": {"id_token": {**OTHER, "groups": ["staff"]}, "userinfo": OTHER},
    "okta": {"id_token": EMAIL, "userinfo": VERIFIED},
    "okta-group": {"id_token": OTHER, "userinfo": {**OTHER, "groups": ["Everyone", "staff"]}},
    "bare-token": {"userinfo": VERIFIED},
    "needless-userinfo": {"id_token": {"groups": ["staff"]}, "userinfo_status": 503},
}
REFUSED = {
    "entra-unset": ({"id_token": EMAIL, "userinfo": EMAIL}, "add the optional claim `xms_edov`"),
    "entra-unverified": ({"id_token": {**EMAIL, "xms_edov": False}}, "`xms_edov` is not true"),
    "entra-name": ({"id_token": {"preferred_username": "ada@example.com"}}, "sent no `email`"),
    "okta-unverified": (
        {"id_token": EMAIL, "userinfo": {**EMAIL, "email_verified": False}},
        "`email_verified` is not true",
    ),
    "other-address-verified": (
        {"id_token": EMAIL, "userinfo": {**OTHER, "email_verified": True}},
        "ada@example.org matches no pattern",
    ),
    "other-group": ({"userinfo": {"groups": ["guests"]}}, "none of their groups: guests"),
    "other-subject": ({"userinfo": {**VERIFIED, "sub": "okta"}}, "sub does not match"),
    "userinfo-down": ({"id_token": EMAIL, "userinfo_status": 503}, "not used: HTTP 503"),
}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    client = {
        "client_id": "relay",
        "client_secret": "s3cret",
        "redirect_uris": ["http://localhost/oidc/callback"],
    }
    people = ADMITTED | {name: claims for name, (claims, _) in REFUSED.items()}
    with services.oidc_provider(tmp_path_factory.mktemp("provider"), client, people) as url:
        yield url


async def sign_in(issuer, person):
    """The answer to the browser's return, and then to its request for the session."""
    oidc = {
        "issuer": issuer,
        "client_id": "relay",
        "admit": ["*@example.com", "group:staff"],
        "scopes": ["profile", "email", "groups"],
    }
    app = build_app(Config(oidc=oidc), KEY, ScriptedModel())
    mounts = {"http://localhost": httpx.ASGITransport(app)}
    async with app.router.lifespan_context(app), httpx.AsyncClient(mounts=mounts) as browser:
        start = await browser.get("http://localhost/oidc/start")
        reply = await browser.get(f"{start.headers['location']}&login_hint={person}")
        while reply.url.path != "/oidc/callback":
            reply = await browser.send(reply.next_request)
        return reply, await browser.get("http://localhost/api/session")


@pytest.fixture(autouse=True)
def client_secret(home, monkeypatch):
    monkeypatch.setenv("RELAY_OIDC_CLIENT_SECRET", "s3cret")


@pytest.mark.parametrize("person", ADMITTED)
async def test_admitted(issuer, person):
    reply, session = await sign_in(issuer, person)
    assert reply.status_code == 303
    assert session.status_code == 200


@pytest.mark.parametrize("person", REFUSED)
async def test_refused_with_the_cause_in_the_log(issuer, person, caplog):
    reply, session = await sign_in(issuer, person)
    assert reply.status_code == 403
    assert session.status_code == 401
    assert f"OIDC subject {person} is not admitted" in caplog.text
    assert REFUSED[person][1] in caplog.text


async def test_the_providers_own_refusal_is_logged(issuer, caplog):
    reply, _ = await sign_in(issuer, "unassigned")
    assert reply.status_code == 400
    assert "access_denied" in caplog.text


async def test_a_wrong_client_secret_is_logged_without_it(issuer, caplog, monkeypatch):
    monkeypatch.setenv("RELAY_OIDC_CLIENT_SECRET", "mistyped")
    await sign_in(issuer, "okta")
    assert "invalid_client" in caplog.text
    assert "mistyped" not in caplog.text
