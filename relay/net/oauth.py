"""What is said to an OAuth2 server, and what its answer means."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl

from relay import extras
from relay.calls.request import Request
from relay.manifest.plugin import Plugin
from relay.net.reply import Reply

_TOKEN = re.compile(r"[ -~]{1,16000}")
# The standard's code, then OpenID Connect's, GitHub's and Slack's.
_DEAD_GRANT = {
    *("invalid_grant", "interaction_required", "login_required", "consent_required"),
    *("bad_refresh_token", "invalid_refresh_token", "token_revoked", "token_expired"),
}
# Trouble at the server, or with the client's own credentials. A new sign-in would meet it too.
_NOT_THE_GRANT = {
    *("temporarily_unavailable", "server_error", "slow_down", "invalid_client"),
    *("incorrect_client_credentials", "bad_client_secret", "invalid_client_id"),
    *("ratelimited", "internal_error", "service_unavailable", "request_timeout"),
}
GrantState = Literal["sound", "doubtful", "dead"]
CLIENT_AUTH = {"basic": "client_secret_basic", "body": "client_secret_post"}


@dataclass(frozen=True, kw_only=True)
class Issuer:
    """The authorization server that an MCP server named, and the client that it knows."""

    name: str
    token_url: str
    resource: str
    scopes: list[str]
    """To ask for at the next sign-in: those asked for before, and those found missing since."""
    client_id: str
    client_secret: str | None = field(repr=False)
    """Only of a client that Relay registered."""
    client_auth: str


@dataclass(frozen=True)
class Grant:
    access: str = field(repr=False)
    refresh: str | None = field(default=None, repr=False)
    renew_at: float | None = None
    issuer: Issuer | None = field(default=None, compare=False)

    def is_fresh(self, now: float) -> bool:
        return self.renew_at is None or now < self.renew_at


@dataclass(frozen=True)
class Refusal:
    reason: str
    grant: GrantState = "sound"
    """What the refusal tells of the grant that was presented."""
    code: str | None = None


def authorization_url(plugin: Plugin, redirect_uri: str, state: str, verifier: str) -> str:
    extras.require("oauth", "OAuth2")
    # Imported late, here and below: most plugins do without it.
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    auth = plugin.manifest.auth
    assert auth and auth.authorization_url
    return prepare_grant_uri(
        plugin.address(auth.authorization_url),
        plugin.secrets["client_id"],
        "code",
        redirect_uri,
        " ".join(auth.scopes) or None,
        state,
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
        **auth.parameters,
    )


def token_request(plugin: Plugin, issuer: Issuer | None, grant_type: str, **fields: Any) -> Request:
    extras.require("oauth", "OAuth2")
    from authlib.oauth2.auth import ClientAuth
    from authlib.oauth2.rfc6749.parameters import prepare_token_request

    auth, secret = plugin.manifest.auth, plugin.secrets.get("client_secret")
    assert auth
    if issuer:
        client_id, secret = issuer.client_id, issuer.client_secret or secret
        address, method = issuer.token_url, issuer.client_auth
        fields["resource"] = issuer.resource
    else:
        assert auth.token_url
        client_id = plugin.secrets["client_id"]
        address, method = plugin.address(auth.token_url), CLIENT_AUTH[auth.client_auth]
    if grant_type == "client_credentials":
        fields = {**auth.parameters, "scope": " ".join(auth.scopes) or None}
    url, headers, body = ClientAuth(client_id, secret, method if secret else "none").prepare(
        "POST",
        address,
        {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
        prepare_token_request(grant_type, **fields),
    )
    # A write, because a code or a refresh token may work only once.
    return Request(
        plugin=plugin.manifest.name,
        command="",
        effect="write",
        method="POST",
        url=url,
        headers=headers,
        body=body.encode(),
    )


def grant_in(reply: Reply, before: Grant | None, now: float) -> Grant | Refusal:
    answer = _fields(reply)
    access, refresh = (_token(answer.get(name)) for name in ("access_token", "refresh_token"))
    if not reply.ok or not access:
        # Only the code is quoted: a description may echo what was sent.
        error = answer.get("error")
        is_code = isinstance(error, str) and re.fullmatch(r"[a-z_]{1,40}|[A-Z_]{1,40}", error)
        code = str(error).lower() if is_code else None
        return Refusal(
            f"it answered {reply.status_line}" + (f", {code}" if code else ", with no token"),
            _grant_state(reply.status, code, bool(error)),
            code,
        )
    lifetime = str(answer.get("expires_in"))
    seconds = float(lifetime) if re.fullmatch(r"\d{1,12}(\.\d+)?", lifetime) else None
    if not before:
        return Grant(access, refresh, renewal_time(now, seconds))
    return Grant(access, refresh or before.refresh, renewal_time(now, seconds), before.issuer)


def renewal_time(now: float, lifetime: float | None) -> float | None:
    """A little early, so that a token does not expire on its way."""
    return None if lifetime is None else now + lifetime - min(30, lifetime / 5)


def _fields(reply: Reply) -> dict[str, Any]:
    try:
        if reply.media_type == "application/x-www-form-urlencoded":
            return dict(parse_qsl(reply.body.decode().strip()))
        return dict(json.loads(reply.body))
    except (ValueError, TypeError, RecursionError):
        return {}


def _grant_state(status: int, code: str | None, has_error: bool) -> GrantState:
    if status >= 500 or status in (408, 429) or code in _NOT_THE_GRANT:
        return "sound"
    # Gitea says this of a used or expired token. With 401 it is about the client's credentials.
    if code in _DEAD_GRANT or (code == "unauthorized_client" and status == 400):
        return "dead"
    # Servers have many more ways to refuse a token than any list holds.
    return "doubtful" if has_error or status in (400, 401, 403) else "sound"


def _token(value: object) -> str | None:
    return value if isinstance(value, str) and _TOKEN.fullmatch(value) else None
