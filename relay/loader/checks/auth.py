"""What a schema cannot say about a manifest's `auth`."""

from collections.abc import Iterator

from relay.loader.checks.connection import address_findings, header_findings
from relay.manifest.model import (
    CERTIFICATE,
    CLIENT_NAMES,
    SECRET_NAMES,
    Argument,
    Auth,
    Csrf,
    ExtraKey,
    Manifest,
)
from relay.manifest.pointers import pointer_of
from relay.manifest.source import Finding, Location
from relay.names import fold
from relay.replies.selection import SelectionError, compiled
from relay.text import CONTROL

_OWN_PARAMETERS = {
    *("client_id", "client_secret", "response_type", "redirect_uri", "scope", "state", "uri"),
    *("code_challenge", "code_challenge_method", "grant_type", "body"),
}
_PLACEMENT = ("place", "name", "prefix")
_OAUTH = ("authorization_url", "token_url", "scopes", "parameters", "client_auth")
_LOGIN = ("endpoint", "body", "username", "password", "fields", "token", "failed")
# The types that a field is for. Any other field is for every type.
_TYPES = {
    **dict.fromkeys(_PLACEMENT, ("apiKey", "oauth2", "login")),
    **dict.fromkeys(_OAUTH, ("oauth2",)),
    **dict.fromkeys(_LOGIN, ("login",)),
    "csrf": ("login", "basic", "bearer", "apiKey"),
}
_CSRF_SOURCES = {"cookie", "header", "token", "html"}


def auth_findings(manifest: Manifest) -> Iterator[Finding]:
    if not (auth := manifest.auth):
        return
    for field in sorted(auth.model_fields_set & _TYPES.keys()):
        if auth.type not in _TYPES[field]:
            key = Auth.model_fields[field].alias or field
            yield ("auth", key), f'`{key}` needs "type": "{_TYPES[field][0]}"; change or remove it.'
    if auth.type not in ("bearer", "basic"):
        yield from _placement(("auth",), auth)
    if auth.type == "oauth2":
        yield from _oauth(auth, manifest)
    if auth.type == "login":
        yield from _login(auth)
    if auth.csrf:
        yield from _csrf(auth.csrf, auth)
    if auth.expired is not None and not auth.has_session:
        yield ("auth", "expired"), '`expired` needs "type": "login" or `csrf`; remove it.'
    if auth.has_session and (manifest.mcp or manifest.assistant or manifest.service):
        yield ("auth",), "Only an ordinary HTTP API can have a login or `csrf`; use a token."
    for field in ("token", "failed", "expired"):
        yield from _expression(("auth", field), getattr(auth, field))
    yield from _also(auth, manifest)


def _placement(at: Location, key: Auth | ExtraKey) -> Iterator[Finding]:
    if CONTROL.search(key.prefix):
        yield (*at, "prefix"), "`prefix` holds a line break or control character; remove it."
    if key.place == "header":
        yield from header_findings((*at, "name"), key.name)
    elif "name" not in key.model_fields_set:
        yield at, f"An API key in the {key.place} needs a `name`."


def _oauth(auth: Auth, manifest: Manifest) -> Iterator[Finding]:
    # An MCP server tells where to sign in.
    if not auth.token_url and (auth.authorization_url or not manifest.mcp):
        yield ("auth",), "OAuth2 needs a `tokenURL`; and an `authorizationURL` if users sign in."
    for key, url in (("tokenURL", auth.token_url), ("authorizationURL", auth.authorization_url)):
        yield from address_findings(("auth", key), url or "", manifest)
    for name in auth.parameters.keys() & _OWN_PARAMETERS:
        yield ("auth", "parameters", name), f"`{name}` is set by the relay; remove it."
    for index, setting in enumerate(manifest.settings):
        if fold(setting.name) in map(fold, CLIENT_NAMES):
            yield ("settings", index), f"`{setting.name}` comes with OAuth2; remove this setting."


def _login(auth: Auth) -> Iterator[Finding]:
    if not auth.endpoint:
        yield ("auth",), "A login needs `endpoint`: the path to which it is posted."
    if not auth.password:
        advice = "the API's names for these fields. Leave out `username` if the API has none."
        yield ("auth",), f"A login needs `username` and `password`: {advice}"
    if auth.token is None and auth.model_fields_set.intersection(_PLACEMENT):
        advice = "add `token`, or remove them to send only cookies"
        yield ("auth",), f"`in`, `name` and `prefix` say where a login's token goes; {advice}."
    csrf_field = auth.csrf.field if auth.csrf else None
    taken: list[tuple[str, ...]] = []
    for name in [*filter(None, (auth.username, auth.password, csrf_field)), *auth.fields]:
        steps = pointer_of(Argument(wire=name)) if auth.body == "json" else (name,)
        if any(steps[: len(other)] == other[: len(steps)] for other in taken):
            yield ("auth",), f"`{name}` fills a part of the login that another field fills too."
        taken.append(steps)


def _csrf(csrf: Csrf, auth: Auth) -> Iterator[Finding]:
    at = ("auth", "csrf")
    if len(csrf.model_fields_set & _CSRF_SOURCES) != 1:
        yield at, "`csrf` needs one of `cookie`, `header`, `token` and `html`: where the token is."
    yield from _expression((*at, "token"), csrf.token)
    for field in ("header", "name"):
        if name := getattr(csrf, field):
            yield from header_findings((*at, field), name)
    if "*" in csrf.sent_as and "*" not in (csrf.cookie or ""):
        yield at, "A `*` in `name` stands for what a `*` in `cookie` matches; write both."
    if csrf.field and auth.type != "login":
        yield (*at, "field"), '`field` needs "type": "login"; change or remove it.'
    elif not csrf.endpoint and (csrf.field or (auth.type != "login" and (csrf.token or csrf.html))):
        yield at, "`csrf` needs `endpoint`: the path at which a GET gives the token."


def _also(auth: Auth, manifest: Manifest) -> Iterator[Finding]:
    names = [*SECRET_NAMES, *CLIENT_NAMES, CERTIFICATE, *(one.name for one in manifest.settings)]
    places = [] if auth.type == "login" and not auth.token else [_place(auth.place, auth.name)]
    if auth.csrf:
        if _place("header", auth.csrf.sent_as) in places:
            yield ("auth", "csrf"), f"`{auth.csrf.sent_as}` already holds another credential."
        places.append(_place("header", auth.csrf.sent_as))
    for index, key in enumerate(auth.also):
        at = ("auth", "also", index)
        if key.name:
            yield from _placement(at, key)
        # Names that differ only in these ways would share a variable.
        if fold(key.secret) in (fold(name.replace(".", "-")) for name in names):
            advice = "choose another name, such as `app_key`"
            yield (*at, "secret"), f"`{key.secret}` is taken by a secret or setting; {advice}."
        if _place(key.place, key.name) in places:
            yield (*at, "name"), f"`{key.name}` already holds another credential."
        names.append(key.secret)
        places.append(_place(key.place, key.name))


def _place(place: str, name: str) -> tuple[str, str]:
    return place, name.lower() if place == "header" else name


def _expression(at: Location, expression: str | None) -> Iterator[Finding]:
    try:
        if expression is not None:
            compiled(expression)
    except SelectionError as error:
        yield at, f"`{at[-1]}` {error}."
