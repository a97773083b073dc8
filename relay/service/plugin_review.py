"""What a plugin would do, for a person to see before they add it."""

import re
from dataclasses import dataclass, field

from relay.address import AllowedHosts, reach_of
from relay.authoring.formatting import dumps
from relay.errors import Fault, ManifestError
from relay.importers.importer import Importer
from relay.importers.openapi.document import is_description
from relay.importers.recorded.reading import is_recording
from relay.loader.warnings import warnings
from relay.manifest.effects import Effect
from relay.manifest.plugin import Plugin, UnconfiguredError
from relay.manifest.source import decode
from relay.names import OWNER, fold
from relay.service.workspace import Workspace


@dataclass(frozen=True)
class Destination:
    address: str
    gets_secret: bool
    refused: bool = False


@dataclass(frozen=True)
class Change:
    command: str
    description: str
    effect: Effect
    request: str


@dataclass(frozen=True)
class Review:
    manifest: str
    """The text to add. After an import, the manifest that was made of it."""
    faults: list[Fault] = field(default_factory=list)
    name: str = ""
    description: str = ""
    destinations: list[Destination] = field(default_factory=list)
    reads: int = 0
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    prompt: str = ""


async def review(workspace: Workspace, text: str, url: str, name: str, api_url: str) -> Review:
    config, notes, origin = workspace.config, [], None
    if url or _is_importable(text):
        await workspace.plugins.check_may_add()
    hosts = config.allow_hosts if workspace.user == OWNER else []
    importer = Importer(config.limits, hosts, name or None, api_url or None, trusts_origin=False)
    try:
        if url:
            data, origin = await importer.fetch(url, None)
            text = decode(data, "The document")
        if _is_importable(text):
            imported = await importer.from_bytes(text.encode(), origin or "The document", origin)
            text = dumps(imported.manifest)
            notes = [f"Left out {what}: {why}." for what, why in imported.skipped] + imported.notes
        manifest = await workspace.plugins.parsed(text)
    except ManifestError as error:
        return Review(text, list(error.faults))
    plugin, allowed = (
        await workspace.plugins.draft(manifest),
        AllowedHosts.parse(config.allow_hosts),
    )
    known = (await workspace.plugins.current()).by_name.get(fold(manifest.name))
    if known and known.kind != "configured":
        keeps = ", and uses its saved credentials" if plugin.secrets else ""
        notes.insert(0, f"This replaces the plugin `{known.name}`{keeps}.")
    changes = [
        Change(
            command.name,
            command.description,
            command.effect,
            f"{command.method} {command.endpoint}",
        )
        for command in manifest.commands
        if command.effect != "read"
    ]
    return Review(
        text,
        name=manifest.name,
        description=manifest.description,
        destinations=destinations(plugin, allowed),
        reads=len(manifest.commands) - len(changes),
        changes=changes,
        notes=notes,
        warnings=list(warnings(manifest)),
        prompt=workspace.relay_of(plugin).prompt(),
    )


def _is_importable(text: str) -> bool:
    return is_description(text) or is_recording(text)


def destinations(plugin: Plugin, allowed: AllowedHosts) -> list[Destination]:
    manifest = plugin.manifest
    templates = filter(None, (*manifest.addresses, manifest.sign_in_url))
    found = (_destination(plugin, template, allowed) for template in templates)
    # An address that gets a secret in any role is listed as one that does.
    ordered = sorted(found, key=lambda one: not one.gets_secret)
    return [
        one for i, one in enumerate(ordered) if one.address not in (o.address for o in ordered[:i])
    ]


def _destination(plugin: Plugin, template: str, allowed: AllowedHosts) -> Destination:
    manifest = plugin.manifest
    if manifest.service:
        return Destination(
            "any public web page" if manifest.service == "web" else "this server only", False
        )
    try:
        origin = plugin.origin_at(template)
        is_home = origin == plugin.home or template == manifest.token_url
    except UnconfiguredError:
        host = re.sub(r"(?<![:/])/.*", "", template)
        return Destination(f"{host}, which you set", bool(manifest.auth))
    reachable = reach_of(origin.host) <= plugin.reach(origin, allowed)
    return Destination(
        f"{origin.scheme}://{origin.authority}", bool(manifest.auth) and is_home, not reachable
    )
