"""Routes for a user's plugins."""

import weakref
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from relay.calls.usage import placeholder
from relay.errors import RelayError
from relay.loader.loading import bundled_descriptions
from relay.manifest.assistant import AssistantManifest
from relay.manifest.catalog import CatalogEntry
from relay.manifest.effects import Effect
from relay.manifest.members import is_callable, member
from relay.manifest.model import Manifest
from relay.service.plugin_review import Destination, destinations
from relay.service.plugins.plugin_set import PluginKind, PluginSet, UserPlugin
from relay.service.plugins.tool_review import NoticedChanges
from relay.service.workspace import Workspace
from relay.web.bodies import Body, LongText, ShortText
from relay.web.dependencies import ChangesDep, WorkspaceDep
from relay.workers import computed

router = APIRouter(tags=["plugins"])
_LOST_SECRET = "Its stored secret was encrypted with another key; enter it again."
_FEW_COMMANDS = 50
_COMMANDS: dict[int, list["CommandInfo"]] = {}
Connection = Literal["none", "connected"] | None


class ArgumentInfo(BaseModel):
    name: str
    hint: str
    required: bool
    choices: list[str]


class CommandInfo(BaseModel):
    name: str
    description: str
    effect: Effect
    args: list[ArgumentInfo]


class ValueInfo(BaseModel):
    name: str
    description: str = ""
    secret: bool
    is_set: bool
    fixed: bool = Field(description="The server's own configuration supplies it")
    value: str = Field(default="", description="Always empty for a secret")
    default: str = ""


class PluginInfo(BaseModel):
    name: str
    description: str
    kind: PluginKind
    coordinates: str | None = Field(description="Of an installed one")
    members: list[str] | None = Field(description="For an assistant, its plugins")
    callable: bool
    private: bool
    destinations: list[Destination]
    needs: str | None = Field(description="What must be supplied before it works")
    connection: Connection = Field(description="Null unless it can be signed in to with OAuth2")
    problem: str | None
    mcp: Literal["listed", "manifest"] | None = Field(
        description="For an MCP server, whether it comes from the operator's list of servers"
    )
    changed_tools: list[str] | None = Field(
        description="As far as its server was last asked. Null unless this user may review them."
    )
    values: list[ValueInfo]
    commands: list[CommandInfo]
    examples: list[str]


class PluginList(BaseModel):
    plugins: list[PluginInfo]
    available: dict[str, str] = Field(description="Bundled plugins that can be added")
    problems: list[str]
    may_add: bool


class Addition(Body):
    manifest: LongText = Field(default="", description="The text of a manifest")
    bundled: ShortText = Field(default="", description="Or the name of a bundled plugin")
    edits: ShortText = Field(default="", description="The plugin that the manifest is an edit of")
    accept: ShortText = Field(
        default="", description="The `digest` of its review. If that no longer holds, 409."
    )


class PluginValues(Body):
    settings: dict[ShortText, ShortText] = {}
    secrets: dict[ShortText, LongText] = Field(default={}, description="An empty value removes one")
    keep_secrets: bool = Field(
        default=False, description="Answer 409 if another address would drop a secret"
    )


class ChatCount(BaseModel):
    count: int


class ManifestText(BaseModel):
    manifest: str


@router.get("/plugins")
async def list_plugins(workspace: WorkspaceDep, changes: ChangesDep) -> PluginList:
    plugins = await workspace.plugins.current()
    return PluginList(
        plugins=[await _info(one, workspace, changes, plugins) for one in plugins],
        available={
            n: text
            for n, text in bundled_descriptions().items()
            if n not in plugins.by_name and plugins.rights.own_plugins and plugins.rights.may_use(n)
        },
        may_add=plugins.rights.own_plugins,
        problems=plugins.problems,
    )


@router.post("/plugins")
async def add_plugin(body: Addition, workspace: WorkspaceDep, changes: ChangesDep) -> PluginInfo:
    """Add one, or replace an added one of the same name."""
    if bool(body.manifest) == bool(body.bundled):
        raise RelayError("Give either `manifest` or `bundled`.")
    if body.manifest:
        added = await workspace.plugins.add(body.manifest, body.edits, body.accept)
        return await _info(added, workspace, changes)
    return await _info(await workspace.plugins.add_bundled(body.bundled), workspace, changes)


@router.delete("/plugins/{name}", status_code=204)
async def remove_plugin(name: str, workspace: WorkspaceDep, free_chats: bool = False) -> None:
    """Its settings, secrets and permissions go too. `free_chats` hands its chats to Relay."""
    await workspace.plugins.remove(name, frees_chats=free_chats)


@router.get("/plugins/{name}/chats")
async def count_chats(name: str, workspace: WorkspaceDep) -> ChatCount:
    """How many conversations have this assistant."""
    return ChatCount(count=await workspace.plugins.count_chats(name))


@router.get("/plugins/{name}/manifest")
async def get_manifest(name: str, workspace: WorkspaceDep) -> ManifestText:
    return ManifestText(manifest=await workspace.plugins.text_of(name))


@router.patch("/plugins/{name}/values")
async def set_values(
    name: str, body: PluginValues, workspace: WorkspaceDep, changes: ChangesDep
) -> PluginInfo:
    """Secrets are bound to the plugin's origin, and are dropped when a setting changes it."""
    plugin = await workspace.plugins.configure(
        name, body.settings, body.secrets, keeps_secrets=body.keep_secrets
    )
    return await _info(plugin, workspace, changes)


async def _info(
    plugin: UserPlugin,
    workspace: Workspace,
    changes: NoticedChanges,
    plugins: PluginSet | None = None,
) -> PluginInfo:
    plugins = plugins or await workspace.plugins.current()
    manifest = plugin.manifest
    may_review = workspace.tool_reviewer.may_review(plugin)
    settings = [
        ValueInfo(
            name=setting.name,
            description=setting.description,
            secret=False,
            is_set=setting.name in plugin.settings,
            fixed=setting.name in plugin.fixed,
            value=plugin.settings.get(setting.name, ""),
            default="" if setting.default is None else str(setting.default),
        )
        for setting in manifest.settings
    ]
    secrets = [
        ValueInfo(name=name, secret=True, is_set=name in plugin.secrets, fixed=name in plugin.fixed)
        for name in (manifest.auth.secret_names if manifest.auth else ())
    ]
    connection: Connection = None
    has_own_token = "token" in plugin.secrets and plugin.holder == workspace.user
    if manifest.signs_in and plugin.has_client and not has_own_token:
        connection = "connected" if plugin.is_connected else "none"
    # A server in the operator's list may never ask for a sign-in.
    must_connect = connection == "none" and plugin.holder == workspace.user and not plugin.server
    return PluginInfo(
        name=manifest.name,
        description=manifest.description,
        kind=plugin.kind,
        coordinates=plugin.pin.coordinates if plugin.pin else None,
        members=[(member(r, plugins.manifests) or Manifest(name=r)).name for r in manifest.plugins]
        if isinstance(manifest, AssistantManifest)
        else None,
        callable=is_callable(manifest),
        private=manifest.private,
        destinations=destinations(plugin, workspace),
        needs=plugin.unconfigured()
        or plugin.needed_secret()
        or ("A sign-in." if must_connect else None),
        connection=connection,
        problem=plugin.problem
        or (_LOST_SECRET if plugin.has_lost_secret else None)
        or workspace.tool_reviewer.outage(plugin),
        mcp=("listed" if plugin.server else "manifest") if manifest.mcp else None,
        changed_tools=changes.of(plugin, workspace.user) if may_review else None,
        values=settings + secrets,
        commands=await _commands(manifest, workspace.user),
        examples=[example.ask for command in manifest.commands for example in command.examples[:1]],
    )


async def _commands(manifest: Manifest, user: str) -> list[CommandInfo]:
    """Worked out once for each manifest, which never changes."""
    if (key := id(manifest)) not in _COMMANDS:
        infos = (_command_info(CatalogEntry(manifest, one)) for one in manifest.commands)
        _COMMANDS[key] = await computed(user, len(manifest.commands) > _FEW_COMMANDS, list, infos)
        weakref.finalize(manifest, _COMMANDS.pop, key, None)
    return _COMMANDS[key]


def _command_info(entry: CatalogEntry) -> CommandInfo:
    args = [
        ArgumentInfo(
            name=parameter.name,
            hint=placeholder(parameter)[1:-1][:200],
            required=parameter.required,
            choices=["true", "false"]
            if parameter.shape.types == {"boolean"}
            else [str(choice) for choice in parameter.shape.choices[:50]],
        )
        for parameter in entry.parameters.values()
    ]
    command = entry.command
    return CommandInfo(
        name=command.name, description=command.description, effect=command.effect, args=args
    )
