"""Which of a reply's headers a model is told of."""

import re
from collections.abc import Iterator

from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import Manifest
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.text import clipped

_CREDENTIAL = re.compile(
    r"cookie|authoriz|authentic|secret|passw|credential|jwt|[cx]srf|(api|access|private)-?key"
    r"|(auth|access|refresh|session|security|subject|private|api|\bid)-?token"
)
# Some of these are cursors or ids, so a manifest may ask for one by name.
_MAYBE_CREDENTIAL = re.compile(r"token|session|signature|auth\b")
_BOILERPLATE = re.compile(
    # Transport, and the form of the body
    r"connection|keep-alive|transfer-encoding|trailer|upgrade|via|alt-svc|date|server|status|p3p"
    r"|accept-(ranges|ch|encoding)|proxy-.*|mime-version"
    r"|content-(type|length|encoding|language|disposition)"
    # Caching
    r"|age|expires|pragma|vary|last-modified|(.*-)?cache(-.*)?|surrogate-.*"
    # Rules for browsers
    r"|access-control-.*|cross-origin-.*|strict-transport-security|expect-ct|nel|report-to"
    r"|(x-)?content-security-policy.*|(referrer|permissions|feature)-policy|reporting-endpoints"
    r"|origin-agent-cluster|timing-allow-origin|x-(frame|content-type|download)-options"
    r"|x-(xss-protection|permitted-cross-domain-policies|dns-prefetch-control|robots-tag)"
    # Servers, gateways and their meters
    r"|x-(powered-by|served-by|runtime|timer|response-time|varnish|aspnet.*)|server-timing"
    r"|cf-.*|x-(amz-cf|envoy|kong|fastly|vercel|b3)-.*|trace(parent|state)|x-amzn-trace-id"
    r"|(x-)?rate-?limit.*"
)
_OF_A_HEAD = ("content-type", "content-length", "content-disposition", "last-modified")
_CONDITIONS = {
    "etag": ("if-match", "if-none-match"),
    "last-modified": ("if-modified-since", "if-unmodified-since"),
}


def header_notes(entry: CatalogEntry, reply: Reply, mask: Mask, room: int) -> list[str]:
    """One note that fits in about `room` characters, or none. A value is never cut."""
    if not (names := [name for name in _wanted(entry, reply) if reply.headers.get(name)]):
        return []
    auth = entry.manifest.auth
    withheld = {name.lower() for name in entry.command.response.hide}
    if auth:
        withheld.update(map(str.lower, auth.names_in("header")))
    lines, too_long = [], []
    for name in dict.fromkeys(names):
        if name in withheld or _CREDENTIAL.search(name):
            continue
        title = "ETag" if name == "etag" else mask(name).title()
        line = f"{title}: {mask(reply.headers[name])}"
        if len(line) > room:
            too_long.append(title)
        else:
            lines.append(line)
            room -= len(line) + 1
    if too_long:
        lines.append(f"Headers too long to show: {clipped(', '.join(too_long), 200)}")
    return ["\n".join(lines)] if lines else []


def _wanted(entry: CatalogEntry, reply: Reply) -> Iterator[str]:
    """The most useful come first."""
    command, rules = entry.command, entry.command.response
    yield from (name.lower() for name in rules.headers)
    yield "location"
    if reply.status in (201, 202):
        yield "content-location"
    wants_none = "headers" in rules.model_fields_set and not rules.headers
    if wants_none or not reply.ok:
        return
    for name, conditions in _CONDITIONS.items():
        if name in reply.headers and _can_send(entry.manifest, conditions):
            yield name
    if command.method == "HEAD":
        yield from _OF_A_HEAD
    if command.effect != "read" or reply.status in (201, 202) or not reply.body.strip():
        for name in reply.headers:
            if not _BOILERPLATE.fullmatch(name) and not _MAYBE_CREDENTIAL.search(name):
                yield name


def _can_send(manifest: Manifest, names: tuple[str, ...]) -> bool:
    return any(
        argument.place == "header" and argument.wire_name.lower() in names
        for command in manifest.commands
        if not command.hidden
        for argument in command.args
    )
