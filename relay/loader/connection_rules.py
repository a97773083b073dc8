"""What a schema cannot say about a manifest's addresses, headers and sign-in."""

import re
from collections.abc import Iterator

from relay.address import AddressError, origin_of
from relay.manifest.model import (
    BUILTIN,
    CLIENT_NAMES,
    PLACEHOLDER,
    RESERVED_NAMES,
    SECRET_NAMES,
    Auth,
    Manifest,
)
from relay.manifest.source import Finding, Location
from relay.names import closest, fold
from relay.text import CONTROL, clipped

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade")
_OWN_PARAMETERS = {
    *("client_id", "client_secret", "response_type", "redirect_uri", "scope", "state", "uri"),
    *("code_challenge", "code_challenge_method", "grant_type", "body"),
}


def connection_findings(manifest: Manifest) -> Iterator[Finding]:
    for index, setting in enumerate(manifest.settings):
        if fold(setting.name) in SECRET_NAMES:
            yield (
                ("settings", index, "name"),
                f"A setting is not secret, so it cannot be named `{setting.name}`; use `auth`.",
            )
    if fold(manifest.name) in RESERVED_NAMES:
        yield (
            ("name",),
            f"`{manifest.name}` is one of the relay's own plugins; choose another name.",
        )
    if not manifest.service:
        yield from address_findings(("apiURL",), manifest.api_url, manifest)
    for name, value in manifest.headers.items():
        at = ("headers", name)
        yield from header_findings(at, name)
        yield from _settings_used(at, value, manifest)
        if CONTROL.search(value):
            yield at, f"The header `{name}` holds a line break or control character; remove it."
        if name.lower() == "authorization":
            yield at, "A manifest never holds a secret; remove this header and declare `auth`."
    arguments = [[one.name for one in command.args] for command in manifest.commands]
    if manifest.assistant and (manifest.service or arguments != [["request"]]):
        yield ("assistant",), "An `assistant` has an address, and one command that takes `request`."
    if manifest.auth:
        yield from _auth(manifest.auth, manifest)


def _auth(auth: Auth, manifest: Manifest) -> Iterator[Finding]:
    for field in sorted(auth.model_fields_set - {"type", "optional"}):
        key = Auth.model_fields[field].alias or field
        types = ("apiKey", "oauth2") if field in ("place", "name", "prefix") else ("oauth2",)
        if auth.type not in types:
            yield (
                ("auth", key),
                f'`{key}` needs "type": "{types[0]}"; change or remove it.',
            )
    if auth.type in ("bearer", "basic"):
        return
    if auth.place == "header":
        yield from header_findings(("auth", "name"), auth.name)
    elif "name" not in auth.model_fields_set:
        yield ("auth",), f"An API key in the {auth.place} needs a `name`."
    if auth.type != "oauth2":
        return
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


def address_findings(at: Location, url: str, manifest: Manifest) -> Iterator[Finding]:
    yield from _settings_used(at, url, manifest)
    if url.startswith(BUILTIN):
        yield (
            at,
            "Only a plugin's `apiURL` can be `builtin:`; give an http:// or https:// address.",
        )
    elif url and not PLACEHOLDER.search(url):
        try:
            origin_of(url)
        except AddressError as error:
            yield at, f"`{at[-1]}` {error}."


def _settings_used(at: Location, text: str, manifest: Manifest) -> Iterator[Finding]:
    names = [setting.name for setting in manifest.settings]
    for name in PLACEHOLDER.findall(text):
        if name not in names and re.fullmatch(r"[\w.-]+", name):
            yield at, f"`{{{name}}}` is not a setting; {or_add(name, names, 'settings')}"


def header_findings(at: Location, name: str) -> Iterator[Finding]:
    if not _HEADER_NAME.fullmatch(name):
        yield at, f"`{clipped(name)}` cannot name a header; use letters, digits and `-`."
    elif name.lower() in _OWN_HEADERS:
        yield at, f"The header `{name}` is set by the relay; remove it."


def or_add(name: str, names: list[str], field: str) -> str:
    near = closest(name, names)
    if near and near != name:
        return f"did you mean `{{{near}}}`?"
    return f'add {{"name": "{name}"}} to `{field}`.'
