"""A server's tools as a manifest's commands, and how they differ from those that were accepted."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from relay.backends.mcp.tool_schemas import Json, ToolSchema
from relay.calls.usage import usage
from relay.loader.loading import faults_in
from relay.manifest.catalog import CatalogEntry
from relay.manifest.effects import Effect
from relay.manifest.model import Command, Manifest
from relay.manifest.schemas import reachable
from relay.names import fold
from relay.text import compact_json, one_line

_STAND_IN = {"name": "server", "apiURL": "https://server.example", "mcp": "http"}


@dataclass(frozen=True)
class ServerTool:
    name: str
    description: str
    schema: Mapping[str, Any]
    effect: Effect

    @cached_property
    def pin(self) -> str:
        """Its effect, then the digests of its schema and of its description."""
        return f"{self.effect}.{_digest(self.schema)}.{_digest(self.description)}"

    def changed_since(self, pin: str) -> set[str]:
        """The fields of a command that the server's change concerns."""
        pairs = zip_longest(
            ("effect", "args", "description"), pin.split(".", 2), self.pin.split(".")
        )
        return {field for field, old, new in pairs if old != new}

    def fits(self, command: Command) -> bool:
        """A new description is no reason to refuse, since a model sees only the accepted one."""
        return not command.pin or self.changed_since(command.pin) <= {"description"}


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
    listed, known, defs = [], set(), dict(document.get("$defs", {}))
    for old in document.get("commands", ()):
        name = None if "steps" in old else old.get("tool", old["name"])
        known.add(name)
        if name is None or (names is not None and name not in names):
            listed.append(old)
        elif name in offer.tools:
            command, own_defs = _renewed(old, offer.tools[name], document["name"])
            listed.append(command)
            defs |= own_defs
    taken = {fold(one["name"]) for one in listed}
    for name, tool in offer.tools.items():
        if name not in known and (names is None or name in names):
            command, own_defs = _command(tool, _free_name(name, taken))
            taken.add(fold(command["name"]))
            listed.append(command)
            defs |= own_defs
    used = {name: defs[name] for name in sorted(reachable(listed, defs))}
    head = {key: value for key, value in document.items() if key not in ("commands", "$defs")}
    return {**head, "commands": listed, **({"$defs": used} if used else {})}


def changes_in(manifest: Manifest, offer: Offer) -> list[ToolChange]:
    """A tool that an author left out is listed as new."""
    commands = [one for one in manifest.commands if not one.steps]
    accepted, changes = {one.tool_name for one in commands}, []
    for command in commands:
        name = command.tool_name
        tool = offer.tools.get(name)
        if tool and command.pin in (None, tool.pin):
            continue
        old = command.model_dump(by_alias=True, exclude_unset=True, exclude={"method"})
        if tool is None:
            changes.append(ToolChange(name, "removed", _told(manifest, old, {}), ""))
            continue
        new, defs = _renewed(old, tool, manifest.name)
        in_full = "args" in tool.changed_since(old["pin"])
        before, after = _told(manifest, old, {}, in_full), _told(manifest, new, defs, in_full)
        changes.append(ToolChange(name, "changed", before, after))
    for name in (name for name in offer.tools if name not in accepted):
        new, defs = _command(offer.tools[name], _free_name(name, ()))
        changes.append(ToolChange(name, "new", "", _told(manifest, new, defs)))
    return changes


def _told(manifest: Manifest, written: Json, own_defs: Json, in_full: bool = False) -> str:
    """`in_full` adds the arguments as JSON, since a usage line leaves rules out."""
    defs = manifest.defs | own_defs
    document = {**_STAND_IN, "name": manifest.name, "commands": [written], "$defs": defs}
    alone = Manifest.model_validate(document)
    [command] = alone.commands
    lines = [f"[{command.effect}] {one_line(command.description)}"]
    lines.append(usage(CatalogEntry(alone, command)))
    if in_full:
        used = [defs[name] for name in sorted(reachable([written], defs))]
        lines.append(f"Arguments: {compact_json([*written.get('args', ()), *used])}")
    return "\n".join([*lines, *(f"Example: {one_line(one.call)}" for one in command.examples)])


def _renewed(old: Json, tool: ServerTool, plugin: str) -> tuple[Json, dict[str, Json]]:
    """Only what the server changed replaces what an author wrote."""
    if old.get("pin") in (None, tool.pin):
        return old, {}
    new, defs = _command(tool, old["name"])
    changed = tool.changed_since(old["pin"])
    command = old | {field: new.get(field, "") for field in (*sorted(changed), "pin")}
    if "args" not in changed:
        return command, {}
    if examples := command.get("examples"):
        faults = faults_in({**_STAND_IN, "name": plugin, "commands": [command], "$defs": defs})
        stale = {at[3] for at, _ in faults if at[:3] == ("commands", 0, "examples")}
        command["examples"] = [one for index, one in enumerate(examples) if index not in stale]
    return command, defs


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
