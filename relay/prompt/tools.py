"""Commands as tools, for providers' native tool calling and for MCP."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from relay.calls.call import Call
from relay.calls.coercion import coerce, is_given
from relay.calls.due.readings import DUE_FORMAT
from relay.calls.usage import description_of
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry, Parameter
from relay.manifest.effects import Effect
from relay.manifest.model import Manifest
from relay.manifest.schemas import reachable
from relay.manifest.source import deeper_than
from relay.names import fold, suggestion
from relay.prompt.listing import Listing
from relay.text import clipped, compact_json, one_line, read_json

# Providers take 128 tools at most, and a client may bring some of its own.
_MOST = 100
_CALL = "commands__call"
_FILE = {"type": "string", "description": "asset://id, or the content itself"}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    effect: Effect
    manifest: Manifest | None
    """None for the tool that runs any command."""

    def for_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}

    def for_anthropic(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}


_CALL_TOOL = Tool(
    _CALL,
    "Run a command that commands__search found, where it is written !plugin command name=value",
    {
        "type": "object",
        "properties": {
            "plugin": {"type": "string"},
            "command": {"type": "string"},
            "arguments": {"type": "object", "description": "The values, by name"},
        },
        "required": ["plugin", "command"],
    },
    "destructive",
    manifest=None,
)


@dataclass(frozen=True)
class ToolSet:
    catalog: Catalog
    limits: Limits

    def tools(self, shown: Listing) -> list[Tool]:
        """What the prompt would not list in full is reached through a search and a call tool."""
        entries: list[CatalogEntry] = []
        for manifest in sorted(shown.in_full, key=lambda manifest: len(manifest.commands)):
            own = self.catalog.commands(manifest.name)
            if len(entries) + len(own) <= _MOST:
                entries += own
        helpers = (*self.catalog.commands("assets"), *self.catalog.bulk_commands)
        tools = [*map(_tool, entries), *map(_tool, helpers)]
        if len(entries) == sum(1 for _ in self.catalog):
            return tools
        names = clipped(
            ", ".join(manifest.name for manifest in self.catalog.manifests.values()), 800
        )
        [search] = (_tool(one) for one in self.catalog.commands("commands") if one.name == "search")
        return [*tools, replace(search, description=f"Find the commands of: {names}"), _CALL_TOOL]

    def call(self, name: str, arguments: str | Mapping[str, Any] | None) -> Call:
        given = self._object(arguments)
        entry = self._by_name.get(name)
        if name == _CALL and not isinstance(given, str):
            plugin, command = (str(given.get(key, "")).lstrip("!") for key in ("plugin", "command"))
            given = self._object(given.get("arguments"))
            if not (entry := self.catalog.get(plugin, command)):
                return _written(Call(clipped(plugin), clipped(command)))
        if entry is None:
            unknown = f"`{clipped(name)}` is not a tool; {suggestion(name, list(self._by_name))}"
            return _written(Call("", clipped(name), error=str(given) if name == _CALL else unknown))
        if isinstance(given, str):
            return _written(Call(entry.plugin, entry.name, error=given))
        values: dict[str, Any] = {}
        by_property = {_property_name(one): one for one in entry.parameters.values()}
        for key, value in given.items():
            parameter = entry.spellings.get(fold(key)) or by_property.get(key)
            # Two spellings of one name stay apart, so that validation refuses them.
            is_free = parameter and parameter.name not in given and parameter.name not in values
            name = parameter.name if parameter and is_free else key
            if is_given(value, parameter):
                values[name] = coerce(value, parameter.shape) if parameter else value
        return _written(Call(entry.plugin, entry.name, values))

    def has(self, name: str) -> bool:
        return name == _CALL or name in self._by_name

    def named(self, name: str) -> CatalogEntry | None:
        """By a tool's name, by `plugin command` with any joint, or by a command that is unique."""
        name = name.strip().removeprefix("functions.").lstrip("!")
        for joint in re.finditer(r"__|[ ./:_-]", name[:300]):
            if entry := self.catalog.get(name[: joint.start()], name[joint.end() :]):
                return entry
        owners = self.catalog.by_command.get(fold(name), [])
        return self._by_name.get(name) or (owners[0] if len(owners) == 1 else None)

    def call_in_any_spelling(self, name: str, arguments: str | Mapping[str, Any] | None) -> Call:
        entry = None if name in self._by_name else self.named(name)
        return self.call(tool_name(entry.plugin, entry.name) if entry else name, arguments)

    def _object(self, arguments: Any) -> dict[str, Any] | str:
        """The arguments, or what is wrong with them."""
        try:
            text = arguments if isinstance(arguments, str) else compact_json(arguments or {})
            if len(text) > self.limits.call_chars:
                limit = f"{self.limits.call_chars:,} characters (limit `call_chars`)"
                return f"The call is longer than {limit}."
            value = read_json(text.strip() or "{}")
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict) or deeper_than(value, self.limits.depth):
            return "The arguments must be one complete JSON object."
        return value

    @cached_property
    def _by_name(self) -> dict[str, CatalogEntry]:
        helpers = (*self.catalog.commands("assets"), *self.catalog.commands("commands"))
        return {tool_name(entry.plugin, entry.name): entry for entry in (*self.catalog, *helpers)}


def tool_name(plugin: str, command: str) -> str:
    """Legal for every provider, and the same whatever else is loaded."""
    name = f"{plugin}__{command}"
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        return name
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name if name[:1].isalpha() else f"t{name}")
    return f"{legal[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _written(call: Call) -> Call:
    return replace(call, text=str(call))


def _tool(entry: CatalogEntry) -> Tool:
    parameters, manifest = entry.parameters.values(), entry.manifest
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {_property_name(one): _property(one) for one in parameters},
        "required": [_property_name(one) for one in parameters if one.required],
        "additionalProperties": False,
    }
    # A reference starts from the root, so an argument's own definitions move there.
    defs = {name: manifest.defs[name] for name in sorted(reachable(schema, manifest.defs))}
    for member in schema["properties"].values():
        defs |= member.pop("$defs", {})
    description = one_line(entry.command.description or manifest.description or entry.name)
    name, effect = tool_name(entry.plugin, entry.name), entry.command.effect
    return Tool(name, description, schema | ({"$defs": defs} if defs else {}), effect, manifest)


def _property_name(parameter: Parameter) -> str:
    """Anthropic refuses a tool whose property has any other characters."""
    name = parameter.name
    if re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        return name
    legal = re.sub(r"[^A-Za-z0-9_.-]", "", name)[:55] or "arg"
    return f"{legal}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _property(parameter: Parameter) -> dict[str, Any]:
    argument = parameter.argument
    schema = dict(_FILE if argument.type == "file" else parameter.shape.schema)
    if _property_name(parameter) != parameter.name:
        schema["title"] = parameter.name
    if schema.get("format") == DUE_FORMAT:  # It is Relay's own, and means nothing to a provider.
        del schema["format"]
    if schema.get("type") in ("array", ["array", "null"]):
        # OpenAI refuses an array without `items`.
        schema["items"] = _FILE if argument.takes_files else schema.get("items", {})
    if description := description_of(argument) if argument.lookup else argument.description:
        is_file = argument.type == "file"
        schema["description"] = f"{description}; {_FILE['description']}" if is_file else description
    return schema | ({"default": argument.default} if argument.has_default else {})
