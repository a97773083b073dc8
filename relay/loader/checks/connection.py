"""What a schema cannot say about a manifest's addresses and headers."""

import re
from collections.abc import Iterator

from relay.address import AddressError, origin_of
from relay.manifest.model import BUILTIN, PLACEHOLDER, RESERVED_NAMES, SECRET_NAMES, Manifest
from relay.manifest.source import Finding, Location
from relay.names import closest, fold
from relay.text import CONTROL, clipped

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade")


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
