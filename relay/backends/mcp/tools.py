"""A server's tools as a manifest's commands, and how they differ from those that were accepted."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from relay.backends.mcp.tool_schemas import Json, ToolSchema
from relay.calls.usage import usage
from relay.loader.loading import faults_in
from relay.manifest.catalog import CatalogEntry
from relay.manifest.effects import Effect
from relay.manifest.model import Command, Manifest
from relay.manifest.schemas import reachable
from relay.names import fold
from relay.text import one_line

_STAND_IN = {"name": "server", "apiURL": "https://server.example", "mcp": "http"}


@dataclass(frozen=True)
class ServerTool:
    name: str
    description: str
    schema: Mapping[str, Any]
    effect: Effect

    @cached_property
    def pin(self) -> str:
        """Two digests: of what it takes and does, and of its description."""
        return f"{_digest([self.schema, self.effect])}.{_digest(self.description)}"

    def fits(self, command: Command) -> bool:
        """A new description is no reason to refuse, since a model sees only the accepted one."""
        return not command.pin or command.pin.partition(".")[0] == self.pin.partition(".")[0]


@dataclass(frozen=True)
class Offer:
    """What a server says of itself now."""

    name: str
    instructions: str
    tools: Mapping[str, ServerTool]
    transport: Literal["http", "sse"] = "http"


@dataclass(frozen=True)
class ToolChange:
    tool: str
    kind: Literal["new", "changed", "removed"]
    before: str
    after: str
    """Its effect, and what a model would be told of it."""


def effect_of(is_read_only: bool | None, is_destructive: bool | None) -> Effect:
    if is_read_only:
        return "read"
    return "destructive" if is_destructive else "write"


def with_tools(document: Json, offer: Offer, names: Collection[str] | None = None) -> Json:
    """The manifest with these tools, or all, as the server has them now."""
    commands = {one.get("tool", one["name"]): one for one in document.get("commands", ())}
    defs = dict(document.get("$defs", {}))
    for name in dict.fromkeys([*commands, *offer.tools]):
        old, tool = commands.get(name, {}), offer.tools.get(name)
        if (names is not None and name not in names) or (tool and old.get("pin") == tool.pin):
            continue
        if tool is None:
            del commands[name]
            continue
        taken = {fold(one["name"]) for one in commands.values()}
        new, own_defs = _command(tool, old.get("name") or _free_name(name, taken))
        defs |= own_defs
        # What an author added stays, but for examples, whose arguments may be gone.
        commands[name] = new | {key: old[key] for key in ("response", "timeout") if key in old}
    listed = list(commands.values())
    used = {name: defs[name] for name in sorted(reachable(listed, defs))}
    head = {key: value for key, value in document.items() if key not in ("commands", "$defs")}
    return {**head, "commands": listed, **({"$defs": used} if used else {})}


def changes_in(manifest: Manifest, offer: Offer) -> list[ToolChange]:
    """A tool that an author left out is listed as new."""
    accepted = {command.tool_name: command for command in manifest.commands}
    changes = []
    for name, command in accepted.items():
        tool, before = offer.tools.get(name), _told(manifest, command)
        if tool is None:
            changes.append(ToolChange(name, "removed", before, ""))
        elif command.pin and command.pin != tool.pin:
            changes.append(ToolChange(name, "changed", before, _as_told(manifest, tool)))
    new = (tool for name, tool in offer.tools.items() if name not in accepted)
    return changes + [ToolChange(tool.name, "new", "", _as_told(manifest, tool)) for tool in new]


def _as_told(manifest: Manifest, tool: ServerTool) -> str:
    command, defs = _command(tool, _free_name(tool.name, ()))
    document = {**_STAND_IN, "name": manifest.name, "commands": [command], "$defs": defs}
    new = Manifest.model_validate(document)
    return _told(new, new.commands[0])


def _told(manifest: Manifest, command: Command) -> str:
    line = usage(CatalogEntry(manifest, command))
    return f"[{command.effect}] {one_line(command.description)}\n{line}"


def _command(tool: ServerTool, name: str) -> tuple[Json, dict[str, Json]]:
    """One tool's faulty schema must not cost the others, so it is then checked less closely."""
    command: Json = {"name": name, **({"tool": tool.name} if name != tool.name else {})}
    if tool.description:
        command["description"] = one_line(tool.description)
    command |= {"effect": tool.effect, "args": [], "pin": tool.pin}
    schema = ToolSchema(dict(tool.schema), name)
    try:
        command["args"] = schema.arguments()
    except (TypeError, ValueError, AttributeError, RecursionError):
        command["args"] = ToolSchema({"additionalProperties": True}, name).arguments()
    faults = faults_in({**_STAND_IN, "commands": [command], "$defs": schema.defs})
    faulty = {at[3] if len(at) > 3 and at[0] == "commands" else None for at, _ in faults}
    for position, argument in enumerate(command["args"]):
        if faulty & {position, None} and "schema" in argument:
            argument["schema"] = {}
    return command, schema.defs


def _free_name(tool: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", tool)[:120].rstrip(".")
    if fold(name) in taken or not name.strip("_"):
        return f"{name.strip('_') or 'tool'}_{_digest(tool)[:4]}"
    return name


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
