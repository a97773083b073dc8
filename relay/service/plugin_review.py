"""What a plugin would do, for a person to see before they add it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from relay.address import AllowedHosts, Reach, reach_of
from relay.authoring.formatting import dumps
from relay.errors import Fault, ManifestError, RelayError
from relay.importers.importer import Importer, refuse_web_page
from relay.importers.openapi.conversion import Imported
from relay.importers.openapi.document import is_description
from relay.importers.recorded.reading import is_recording
from relay.loader.checks.warnings import warnings
from relay.manifest.assistant import AssistantManifest
from relay.manifest.effects import Effect
from relay.manifest.members import member, reached
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin, UnconfiguredError
from relay.manifest.source import decode
from relay.names import OWNER
from relay.service.plugins.draft import Draft, losses, obstacle
from relay.service.workspace import Workspace

_MANIFEST_KEY = re.compile(r'"(?:apiURL|commands|plugins)"\s*:')
_PROGRAM_KEY = re.compile(r'"command"\s*:\s*["\[]')
_LIST_KEY = re.compile(r'"(?:mcpServers|servers)"\s*:\s*\{')
_NO_PROGRAMS = (
    "This `command` would start a program, and nothing that is pasted, uploaded or linked may. "
    "The server's owner can save the file, and start the server with it."
)
_ONE_ADDRESS = "This is a list of MCP servers. To add one here, paste only its `url`."


@dataclass(frozen=True)
class Destination:
    address: str
    gets_secret: bool
    refused: bool = False
    may_allow: bool = False
    """It is refused, and this user can allow it."""


@dataclass(frozen=True)
class ValueField:
    name: str
    secret: bool
    is_set: bool


@dataclass(frozen=True)
class AssistantReview:
    plugins: list[str]
    missing: list[str]
    model: str | None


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
    tools: list[Change] | None = None
    """All of an MCP server's, since only the server's own word makes one a read."""
    instructions: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    prompt: str = ""
    assistant: AssistantReview | None = None
    """For an assistant, `destinations`, `reads` and `changes` are those of its plugins."""
    values: list[ValueField] = field(default_factory=list)
    replaces: str | None = None
    """The name of the plugin that it would replace. If that is not `name`, it is renamed."""
    losses: list[str] = field(default_factory=list)
    obstacle: str | None = None
    """Why it cannot be saved."""
    digest: str = ""


async def review(
    workspace: Workspace, text: str, url: str, name: str, api_url: str, edits: str = ""
) -> Review:
    config, notes = workspace.config, list[str]()
    if url or _is_importable(text):
        await workspace.plugins.check_may_add()
    hosts = config.allow_hosts if workspace.user == OWNER else []
    private_hosts = (await workspace.plugins.current()).rights.private_hosts
    importer = Importer(
        config.limits,
        hosts,
        name or None,
        api_url or None,
        trusts_origin=False,
        private_hosts=private_hosts,
    )
    try:
        found = await _at(importer, url) if url else await _in(importer, text, None)
        if isinstance(found, Imported):
            text = dumps(found.manifest)
            notes = [f"Left out {what}: {why}." for what, why in found.skipped]
            # Without commands, the notes only give the next steps for the terminal.
            notes += found.notes if found.manifest["commands"] else []
        else:
            text = found
        draft = await workspace.plugins.placed(text, edits)
    except ManifestError as error:
        return Review(text, _about_programs(text) or list(error.faults))
    own = await _review_of(workspace, draft, text, notes)
    if isinstance(draft.manifest, AssistantManifest):
        return await _with_members(workspace, own, draft.manifest)
    return own


async def _review_of(workspace: Workspace, draft: Draft, text: str, notes: list[str]) -> Review:
    plugins, manifest = await workspace.plugins.current(), draft.manifest
    plugin = await workspace.plugins.tried(draft, {}, {})
    if manifest.login_url:
        where = manifest.login_url if plugin.unconfigured() else plugin.address(manifest.login_url)
        notes.insert(0, f"It logs in with your password at {where}.")
    known = draft.replaces if draft.replaces and draft.replaces.kind != "configured" else None
    if known:
        keeps = ", and uses its saved credentials" if plugin.secrets else ""
        notes.insert(0, f"This replaces the plugin `{known.name}`{keeps}.")
    commands = _commands(manifest)
    changes = [one for one in commands if one.effect != "read"]
    secret_names = manifest.auth.secret_names if manifest.auth else ()
    values = [ValueField(s.name, False, s.name in plugin.settings) for s in manifest.settings]
    values += [ValueField(name, True, name in plugin.secrets) for name in secret_names]
    return Review(
        text,
        name=manifest.name,
        description=manifest.description,
        destinations=destinations(plugin, workspace),
        reads=len(commands) - len(changes),
        changes=changes,
        tools=commands if manifest.mcp else None,
        instructions=manifest.instructions,
        notes=notes,
        warnings=list(warnings(manifest)),
        prompt=workspace.relay_of(plugin).prompt(),
        values=[value for value in values if value.name not in plugin.fixed],
        replaces=known.name if known else None,
        losses=list(losses(draft, text, plugin, plugins)),
        obstacle=obstacle(draft, plugins),
        digest=draft.digest,
    )


async def _with_members(workspace: Workspace, own: Review, assistant: AssistantManifest) -> Review:
    """An assistant does what its plugins do."""
    plugins = await workspace.plugins.current()
    used = reached(assistant, plugins.manifests)
    commands = [
        replace(one, command=f"{manifest.name} {one.command}")
        for manifest in used
        for one in _commands(manifest)
    ]
    changes = [one for one in commands if one.effect != "read"]
    places = (place for one in used for place in destinations(plugins.get(one.name), workspace))
    missing = [name for name in assistant.plugins if not member(name, plugins.manifests)]
    return replace(
        own,
        assistant=AssistantReview(assistant.plugins, missing, assistant.model),
        instructions=assistant.brief,
        destinations=list(dict.fromkeys(places)),
        reads=len(commands) - len(changes),
        changes=changes,
    )


def _commands(manifest: Manifest) -> list[Change]:
    return [
        Change(one.name, one.description, one.effect, ", then ".join(manifest.requests_of(one)))
        for one in manifest.commands
        if not one.hidden
    ]


async def _at(importer: Importer, url: str) -> str | Imported:
    """An MCP server answers a plain GET with an error, a stream or a page about itself."""
    try:
        data, origin = await importer.fetch(url, None)
    except RelayError as error:
        return await importer.from_server(url, error)
    text = decode(data, "The document")
    if not _is_importable(text) and not _MANIFEST_KEY.search(text):
        with suppress(RelayError):
            return await importer.from_server(url, RelayError())
    return await _in(importer, text, origin)


async def _in(importer: Importer, text: str, origin: str | None) -> str | Imported:
    if not _is_importable(text):
        refuse_web_page(text, origin or "This")
        return text
    return await importer.from_bytes(text.encode(), origin or "The document", origin)


def _about_programs(text: str) -> list[Fault]:
    """For a list of servers or a piece of one, whose faults as a manifest would explain nothing."""
    for pattern, message in ((_PROGRAM_KEY, _NO_PROGRAMS), (_LIST_KEY, _ONE_ADDRESS)):
        if not _MANIFEST_KEY.search(text) and (match := pattern.search(text)):
            return [Fault("manifest", text.count("\n", 0, match.start()) + 1, message)]
    return []


async def document_destination(workspace: Workspace, url: str) -> list[Destination]:
    """Where an import from `url` would connect."""
    hosts = (await workspace.plugins.current()).rights.private_hosts
    manifest = Manifest.model_validate({"apiURL": re.split(r"[?#]", url)[0]})
    plugin = Plugin(manifest, own=False, vouches=workspace.user == OWNER, private_hosts=hosts)
    return destinations(plugin, workspace)


def destinations(plugin: Plugin, workspace: Workspace) -> list[Destination]:
    manifest = plugin.manifest
    allowed, is_owner = AllowedHosts.parse(workspace.config.allow_hosts), workspace.user == OWNER
    templates = filter(None, (*manifest.addresses, manifest.sign_in_url))
    found = (_destination(plugin, template, allowed, is_owner) for template in templates)
    # An address that gets a secret in any role is listed as one that does.
    ordered = sorted(found, key=lambda one: not one.gets_secret)
    return [
        one for i, one in enumerate(ordered) if one.address not in (o.address for o in ordered[:i])
    ]


def _destination(
    plugin: Plugin, template: str, allowed: AllowedHosts, is_owner: bool
) -> Destination:
    manifest = plugin.manifest
    if plugin.server and plugin.server.command:
        return Destination("a program on this server", bool(plugin.server.secrets))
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
    has_secret = bool(manifest.auth or (plugin.server and plugin.server.secrets))
    may_allow = not reachable and is_owner and reach_of(origin.host) is Reach.PRIVATE
    return Destination(
        f"{origin.scheme}://{origin.authority}", has_secret and is_home, not reachable, may_allow
    )


def _is_importable(text: str) -> bool:
    return is_description(text) or is_recording(text)
