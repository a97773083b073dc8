"""Signs a user in to an MCP server, which itself tells where and how."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlencode

from mcp.client.oauth import (
    Discovery,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
)

from relay.address import AddressError, origin_of, reach_of
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.guarded_http import Delivery, GuardedHttp, reporting
from relay.backends.mcp.transports import address_of
from relay.manifest.plugin import how_to_set_client
from relay.net.masking import Mask
from relay.net.oauth import CLIENT_AUTH, Grant, Issuer, renewal_time
from relay.text import one_line

_STEPS = OAuthSteps()


async def offers_sign_in(http: GuardedHttp) -> bool:
    """Whether it publishes how to sign in. A 401 alone may ask for any kind of key."""
    with _explained(http):
        try:
            discovery = await _discover(http)
        except OAuthError as error:
            if error.reason == "metadata_not_found":
                return False
            raise
    # Without a document the SDK assumes the usual paths. Every document has further fields.
    return bool(discovery.authorization_server.model_extra)


async def begin(http: GuardedHttp, redirect_uri: str) -> tuple[str, str, str]:
    """The address to open, its `state`, and what `finish` needs. The last holds secrets.

    A client is registered anew each time. A server that has forgotten the last one would
    tell only the browser, and the user could never sign in again.
    """
    before = await http.network.grants.get(http.plugin)
    with _explained(http):
        discovery = await _discover(http)
        _check_page(http, discovery)
        issuer = discovery.authorization_server.issuer
        context = _context(http, redirect_uri, issuer)
        if before and before.issuer and before.issuer.name == issuer:
            context = replace(context, additional_scopes=before.issuer.scopes)
        scopes = await _STEPS.select_scopes(context, discovery)
        client = await _STEPS.get_client(context, discovery, scopes)
        pending = await _STEPS.start_authorization(context, discovery, client, scopes)
    return pending.url, pending.state, pending.model_dump_json()


async def finish(http: GuardedHttp, begun: str, query: Mapping[str, str]) -> Grant:
    pending = PendingAuthorization.model_validate_json(begun)
    server = pending.discovery.authorization_server
    with _explained(http):
        context = _context(http, pending.redirect_uri, server.issuer)
        callback = f"{pending.redirect_uri}?{urlencode(query)}"
        tokens = await _STEPS.finish_authorization(context, pending, callback)
    client = tokens.client or pending.client
    issuer = Issuer(
        name=server.issuer,
        token_url=server.token_endpoint,
        resource=pending.discovery.resource,
        scopes=list(pending.scopes),
        client_id=client.client_id,
        client_secret=client.client_secret,
        client_auth=client.token_endpoint_auth_method or "none",
    )
    lifetime = tokens.expires_at and tokens.expires_at - tokens.issued_at
    renew_at = renewal_time(tokens.issued_at, lifetime)
    return Grant(tokens.access_token, tokens.refresh_token, renew_at, issuer)


async def _discover(http: GuardedHttp) -> Discovery:
    context = _context(http)
    try:
        return await _STEPS.discover(context)
    except OAuthError as error:
        if error.reason != "issuer_mismatch":
            raise
        # Revision 2025-03-26 puts the metadata at the server's own root, whatever its issuer.
        lenient = replace(context.settings, skip_issuer_metadata_validation=True)
        discovery = await _STEPS.discover(replace(context, settings=lenient))
        if origin_of(discovery.authorization_server.issuer) != http.plugin.home:
            raise
        return discovery


def _context(http: GuardedHttp, redirect_uri: str | None = None, issuer: str = "") -> StepContext:
    plugin, auth, client = http.plugin, http.plugin.manifest.auth, None
    assert auth
    if issuer and "client_id" in plugin.secrets:
        is_stated = "client_auth" in auth.model_fields_set
        client = RegisteredClient(
            issuer=issuer,
            client_id=plugin.secrets["client_id"],
            client_secret=plugin.secrets.get("client_secret"),
            token_endpoint_auth_method=CLIENT_AUTH[auth.client_auth] if is_stated else None,
        )
    parameters = dict(auth.parameters)
    settings = ServerSettings(
        client=client,
        scopes=" ".join(auth.scopes).split() or None,
        resource=parameters.pop("resource", None),
        authorization_params=parameters,
        redirect_uri=redirect_uri,
        # Each plugin has a redirect URI of its own.
        allow_fixed_redirect_uri=True,
        allow_insecure_http=plugin.vouched_for(plugin.home),
        token_timeout=http.network.limits.timeout,
    )
    return StepContext(
        server_url=address_of(plugin)[0],
        settings=settings,
        client_name="Relay",
        http_client_factory=lambda: http.client(headers={"User-Agent": "bang-relay"}),
    )


def _check_page(http: GuardedHttp, discovery: Discovery) -> None:
    server = discovery.authorization_server
    grant_types = server.model_dump().get("grant_types_supported")
    if isinstance(grant_types, list) and "authorization_code" not in grant_types:
        advice = "For a client's own credentials, give `auth` a `tokenURL` in a manifest."
        raise _failed(http, f"{server.issuer} signs in no users. {advice}")
    # Only the browser goes to the sign-in page, so the guard would not see its address.
    if page := server.authorization_endpoint:
        origin = origin_of(page)
        if (needed := reach_of(origin.host)) > http.plugin.reach(origin, http.network.allowed):
            raise _failed(http, http.refusal(origin, needed))


@contextmanager
def _explained(http: GuardedHttp) -> Iterator[None]:
    delivery = Delivery()
    try:
        with reporting(delivery):
            yield
    except PreRegistrationRequiredError as error:
        raise _failed(
            http,
            f"{error.issuer} does not register clients by itself. Register one there that may "
            f"come back to {error.redirect_uri}, then {how_to_set_client(http.plugin.name)}.",
        ) from None
    except AddressError as error:
        raise _failed(http, f"An address that it named {error}.") from None
    except (OAuthError, ValueError) as error:
        # The SDK's further sentences are advice to a programmer.
        cause = str(error).partition(". ")[0]
        raise _failed(http, delivery.problem or f"{cause}.") from None


def _failed(http: GuardedHttp, cause: str) -> ServerError:
    text = one_line(Mask([http.plugin])(cause))
    return ServerError(f"The sign-in to {http.plugin.name} failed. {text}")
