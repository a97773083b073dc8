"""OpenAPI's schemas as JSON Schema 2020-12, with the shared ones written once."""

import contextlib
import json
from functools import lru_cache
from typing import Any

from relay.importers.openapi import wording
from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    mapping,
    sequence,
    truthy,
)
from relay.manifest.schemas import DEFS, compile_schema

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_STRUCTURE = ("properties", "allOf", "anyOf", "oneOf", "additionalProperties", "items")
# Vendors use other formats loosely, and to enforce them would refuse what the API takes.
_FORMATS = {"date": "date", "date-time": "date-time", "binary": "binary", "byte": "byte"}
_FORMATS |= dict.fromkeys(("unix-time", "unixtime", "unix-timestamp"), "unix-time")
_HUGE = 2**31 - 1


class Schemas:
    def __init__(self, document: Document) -> None:
        self.warnings: set[str] = set()
        self._document = document
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._defs: dict[str, Json] = {}
        self._waiting: list[str] = []

    def convert(self, node: Any) -> Json:
        schema = mapping(node)
        if isinstance(schema.get("$ref"), str):
            return self._reference(schema)
        converted = _own_rules(schema)
        if isinstance(schema.get("items"), dict) and (items := self.convert(schema["items"])):
            converted["items"] = items
        self._add_members(schema, converted)
        if parts := [part for part in map(self.convert, sequence(schema.get("allOf"))) if part]:
            converted["allOf"] = parts
        if forms := self._forms(schema):
            # Vendors' `oneOf` forms often overlap, and the API is the better judge of those.
            converted["anyOf"] = forms
        return _nullable(converted) if _allows_null(schema) else converted

    def definition(self, name: str) -> Json:
        # A queue, not recursion: chains of references can be thousands long.
        while self._waiting:
            reference = self._waiting.pop()
            self._defs[self._names[reference]] = self.convert(self._document.target(reference))
        return self._defs[name]

    def definitions(self) -> dict[str, Json]:
        return {name: self.definition(name) for name in sorted(self._all_names())}

    def flattened(self, schema: Json, seen: frozenset[str] = frozenset()) -> Json:
        """A converted schema with its reference followed and its `allOf` merged."""
        parts = list(schema.get("allOf", ()))
        name = schema.get("$ref", "").removeprefix(DEFS)
        if name and name not in seen:
            parts.append(self.definition(name))
        merged: Json = {}
        own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        for part in [*(self.flattened(part, seen | {name}) for part in parts), own]:
            members = merged.get("properties", {})
            for key, member in part.get("properties", {}).items():
                members = {
                    **members,
                    key: {"allOf": [members[key], member]} if key in members else member,
                }
            required = [*merged.get("required", ()), *part.get("required", ())]
            merged |= part | {
                k: v for k, v in (("properties", members), ("required", required)) if v
            }
        return merged

    def _all_names(self) -> set[str]:
        if self._waiting:
            self.definition(self._names[self._waiting[0]])
        return self._taken

    def _reference(self, schema: Json) -> Json:
        try:
            target = self._document.resolve(schema)
        except InexpressibleError as error:
            self.warnings.add(f"Any value is accepted where {error}.")
            return {}
        if not any(key in target for key in _STRUCTURE) and len(sequence(target.get("enum"))) < 9:
            return self.convert(target)
        reference = schema["$ref"]
        if reference not in self._names:
            name = wording.argument_name(reference.rpartition("/")[2])
            while name in self._taken:
                name += "_"
            self._names[reference] = name
            self._taken.add(name)
            self._waiting.append(reference)
        beside = {k: v for k, v in _own_rules(schema).items() if k in ("description", "default")}
        converted = {"$ref": DEFS + self._names[reference], **beside}
        return _nullable(converted) if _allows_null(schema) else converted

    def _add_members(self, schema: Json, converted: Json) -> None:
        members = mapping(schema.get("properties"))
        sent = {name: member for name, member in members.items() if not self._read_only(member)}
        if members:
            converted["properties"] = {name: self.convert(member) for name, member in sent.items()}
        # Swagger 2 documents often mark a property itself as required.
        marked = [name for name, member in sent.items() if mapping(member).get("required") is True]
        listed = [str(name) for name in sequence(schema.get("required"))]
        if required := [n for n in dict.fromkeys(listed + marked) if n in sent or n not in members]:
            converted["required"] = required
        if isinstance(rest := schema.get("additionalProperties"), dict) and rest:
            converted["additionalProperties"] = self.convert(rest)

    def _read_only(self, member: Any) -> bool:
        with contextlib.suppress(InexpressibleError):
            member = self._document.resolve(member)
        return truthy(mapping(member).get("readOnly"))

    def _forms(self, schema: Json) -> list[Json]:
        discriminator = mapping(schema.get("discriminator"))
        field, tags = discriminator.get("propertyName"), mapping(discriminator.get("mapping"))
        forms = []
        for node in sequence(schema.get("oneOf")) or sequence(schema.get("anyOf")):
            form, reference = self.convert(node), str(mapping(node).get("$ref", ""))
            if isinstance(field, str) and reference and form:
                name = reference.rpartition("/")[2]
                own = [tag for tag, target in tags.items() if target in (reference, name)]
                declared = mapping(
                    mapping(self._document.resolve(node).get("properties")).get(field)
                )
                if own or not declared.keys() & {"enum", "const", "$ref", "allOf"}:
                    form["properties"] = {field: {"enum": own or [name]}}
                form["required"] = [field]
            forms.append(form)
        return forms


def _own_rules(schema: Json) -> Json:
    """The keywords that hold no other schema, each checked for the form that it must have."""
    declared = schema.get("type")
    names = declared if isinstance(declared, list) else [declared]
    types = list(
        dict.fromkeys("null" if name is None else name for name in names if name in _TYPES)
    )
    rules: Json = {"type": types if len(types) > 1 else types[0]} if types else {}
    if isinstance(declared, list) and None in declared and types:
        rules["type"] = [*types, "null"] if "null" not in types else types
    binary = declared == "file" or (schema.get("contentMediaType") and types in ([], ["string"]))
    if schema.get("contentEncoding") == "base64":
        rules |= {"type": "string", "format": "byte"}
    elif binary and "json" not in str(schema.get("contentMediaType")):
        rules |= {"type": "string", "format": "binary"}
    elif known := _FORMATS.get(str(schema.get("format"))):
        rules["format"] = known
    if description := wording.summary(schema.get("description")):
        rules["description"] = description
    choices = [schema["const"]] if "const" in schema else sequence(schema.get("enum"))
    if choices and "array" not in types:
        rules["enum"] = [_as_type(choice, types) for choice in choices]
    if schema.get("default") is not None:
        rules["default"] = _as_type(schema["default"], types)
    if isinstance(pattern := schema.get("pattern"), str) and _compiles(pattern):
        rules["pattern"] = pattern
    for key in _COUNTS:
        if (count := _number(schema.get(key))) and 0 < count < _HUGE:
            rules[key] = int(count)
    for plain, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        for key in (plain, exclusive):
            if (bound := _number(schema.get(key))) is not None and abs(bound) < _HUGE:
                rules[exclusive if schema.get(exclusive) is True else key] = bound
    return rules


def _allows_null(schema: Json) -> bool:
    return truthy(schema.get("nullable")) or truthy(schema.get("x-nullable"))


def _nullable(schema: Json) -> Json:
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        notes: Json = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **notes}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _as_type(value: Any, types: list[str]) -> Any:
    wanted = set(types) - {"null"}
    if wanted == {"string"} and isinstance(value, bool | int | float):
        return getattr(value, "text", None) or json.dumps(value)
    if wanted == {"boolean"} and isinstance(value, str):
        return truthy(value)
    if wanted and wanted <= {"integer", "number"} and _number(value) is not None:
        return _number(value)
    return value


def _number(value: Any) -> int | float | None:
    if isinstance(value, str) and value.removeprefix("-").replace(".", "", 1).isdecimal():
        value = float(value[:30])
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if value == int(value) else float(value)


@lru_cache(maxsize=1024)
def _compiles(pattern: str) -> bool:
    try:
        compile_schema({"pattern": pattern})
    except ValueError:
        return False
    return True
