"""From a file's bytes to a manifest, or to every fault in it."""

import json
from collections.abc import Callable
from typing import Any

from relay.errors import Fault, ManifestError
from relay.loader.assistant_file import examine_declaration, is_declaration
from relay.loader.checks.manifest import manifest_findings
from relay.loader.structure import Structure
from relay.manifest.assistant import AssistantManifest
from relay.manifest.model import Manifest
from relay.manifest.server import listed_servers
from relay.manifest.source import Finding, decode, lines_of, load
from relay.wording import worded


def read_manifest(
    data: bytes,
    source: str,
    structures: Callable[[str], Structure],
    *,
    depth: int,
    may_use_service: Callable[[Manifest], bool],
) -> Manifest:
    text = decode(data, source)
    document, findings = load(text, source, depth)
    if not isinstance(document, dict):
        raise ManifestError([Fault(source, 1, "A manifest is one JSON object, in `{` and `}`.")])
    if "openapi" in document or "swagger" in document:
        how = worded(terminal="convert it with `relay import`", page="paste it into Add your own")
        message = f"This is an OpenAPI document, not a manifest; {how}."
        raise ManifestError([Fault(source, 1, message)])
    if "commands" not in document and listed_servers(document) is not None:
        message = "This is a list of MCP servers, which may start programs. " + worded(
            terminal="Relay reads one only from a file that is itself named with -p.",
            page="Only the server's owner can load one, as a file.",
        )
        raise ManifestError([Fault(source, 1, message)])
    try:
        json.dumps(document, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        message = "A `\\u` escape is half of a surrogate pair; write the character itself."
        raise ManifestError([Fault(source, 1, message)]) from None

    manifest, found = (
        examine_declaration(document, structures("assistant"))
        if is_declaration(document)
        else examine(document, structures("manifest"))
    )
    findings += found
    if (
        manifest.service
        and not isinstance(manifest, AssistantManifest)
        and not may_use_service(manifest)
    ):
        message = "Only a bundled manifest may use `builtin:`; give an http:// or https:// address."
        findings.append((("apiURL",), message))
    if findings:
        lines = lines_of(text, [location for location, _ in findings])
        raise ManifestError([Fault(source, lines[at], message) for at, message in findings])
    return manifest


def examine(document: dict[str, Any], structure: Structure) -> tuple[Manifest, list[Finding]]:
    """The manifest is only fit for use if nothing was found."""
    structural = structure.findings(document)
    manifest = Manifest.model_validate(structure.mended(document) if structural else document)
    return manifest, [*structural, *manifest_findings(manifest)]
