"""OpenAPI's schemas as JSON Schema 2020-12, with the shared ones written once."""

from dataclasses import dataclass, replace
from typing import Any

from relay.importers.openapi import wording
from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    mapping,
    name_of,
    sequence,
)
from relay.importers.openapi.inheritance import Inheritance, discriminator_of
from relay.importers.openapi.keywords import allows_null, nullable, own_rules
from relay.manifest.schemas import DEFS
from relay.names import fold

_STRUCTURE = (
    "properties",
    "discriminator",
    "allOf",
    "anyOf",
    "oneOf",
    "additionalProperties",
    "items",
)


@dataclass(frozen=True)
class Use:
    """Where a schema stands. A shared schema is written once for each use that changes it."""

    is_patch: bool = False
    """In a merge patch, where null removes any field."""
    is_base: bool = False
    """Inherited by a subtype, so it stands for itself and not for its subtypes."""
    read_only: frozenset[str] = frozenset()
    """Fields that another part of the same object marks as never sent."""


_PLAIN = Use()


class Schemas:
    def __init__(self, document: Document) -> None:
        self._document, self._inheritance = document, Inheritance(document)
        self._names: dict[tuple[str, Use], str] = {}
        self._taken: set[str] = set()
        self._defs: dict[str, Json] = {}
        self._waiting: list[tuple[str, Use]] = []

    def convert(self, node: Any, use: Use = _PLAIN) -> Json:
        schema = mapping(node)
        if isinstance(schema.get("$ref"), str):
            if "properties" not in schema and not sequence(schema.get("required")):
                return self._reference(schema, use)
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            schema = beside | {"allOf": [{"$ref": schema["$ref"]}, *sequence(schema.get("allOf"))]}
        use = replace(use, read_only=use.read_only | self._inheritance.read_only(schema))
        converted = own_rules(schema)
        # A merge patch replaces a list whole, so its items are plain.
        if isinstance(schema.get("items"), dict) and (items := self.convert(schema["items"])):
            converted["items"] = items
        self._add_members(schema, converted, use)
        parts = (self.convert(part, use) for part in sequence(schema.get("allOf")))
        if kept := [part for part in parts if part]:
            converted["allOf"] = kept
        if forms := self._forms(schema, use):
            # Vendors' `oneOf` forms often overlap, and the API is the better judge of those.
            converted["anyOf"] = forms
        return nullable(converted) if allows_null(schema) else converted

    def definitions(self) -> dict[str, Json]:
        # A queue, not recursion: chains of references can be thousands long.
        while self._waiting:
            key = self._waiting.pop()
            self._defs[self._names[key]] = self._definition(*key)
        return self._defs

    def flattened(self, schema: Json, seen: frozenset[str] = frozenset()) -> Json:
        """A converted schema with its reference followed and its `allOf` merged."""
        parts = list(schema.get("allOf", ()))
        name = schema.get("$ref", "").removeprefix(DEFS)
        if name and name not in seen:
            parts.append(self.definitions()[name])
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

    def _reference(self, schema: Json, use: Use) -> Json:
        try:
            target = self._document.resolve(schema)
        except InexpressibleError as error:
            self._document.warnings.add(f"Any value is accepted where {error}.")
            return {}
        if not any(key in target for key in _STRUCTURE) and len(sequence(target.get("enum"))) < 9:
            return self.convert(target, use)
        reference = self._document.canonical(schema["$ref"])
        key = reference, self._narrowed(use, reference)
        if key not in self._names:
            name = wording.numbered(wording.ascii_name(name_of(schema["$ref"])), self._taken)
            self._names[key] = name
            self._taken.add(fold(name))
            self._waiting.append(key)
        beside = {k: v for k, v in own_rules(schema).items() if k in ("description", "default")}
        converted = {"$ref": DEFS + self._names[key], **beside}
        return nullable(converted) if allows_null(schema) else converted

    def _narrowed(self, use: Use, reference: str) -> Use:
        """Only what changes this schema, so that most are written once."""
        if not use.is_base and not use.read_only:
            return use
        node = {"$ref": reference}
        parts = self._inheritance.parts(node)
        has_forms = any(part.keys() & {"oneOf", "anyOf"} for part in parts)
        named = {
            str(name)
            for part in parts
            for name in (*mapping(part.get("properties")), *sequence(part.get("required")))
        }
        read_only = use.read_only if has_forms else use.read_only & named
        is_base = use.is_base and (has_forms or any(map(discriminator_of, parts)))
        return Use(use.is_patch, is_base, read_only - self._inheritance.read_only(node))

    def _definition(self, reference: str, use: Use) -> Json:
        schema, as_base = mapping(self._document.target(reference)), replace(use, is_base=True)
        if use.is_base:
            return self.convert(self._without_subtypes(schema, reference), as_base)
        subtypes = self._inheritance.subtypes(reference)
        if not subtypes:
            # A schema that only refers to a parent is another name for it, not a subtype.
            return self.convert(schema, use if "$ref" in schema else as_base)
        field = discriminator_of(schema) or ""
        every_tag = [tag for tags in subtypes.values() for tag in tags]
        if not every_tag:
            return self.convert(schema, as_base)
        choice = {
            "allOf": [self._reference({"$ref": reference}, as_base)],
            "anyOf": [
                _tagged(self._reference({"$ref": one}, as_base), field, tags)
                for one, tags in subtypes.items()
                if tags
            ],
        }
        return _tagged(choice, field, every_tag)

    def _without_subtypes(self, schema: Json, reference: str) -> Json:
        """A parent may list the subtypes that inherit from it, which would be a cycle."""
        return {
            key: value
            for key, value in schema.items()
            if key not in ("oneOf", "anyOf")
            or not any(reference in self._inheritance.ancestors(form) for form in sequence(value))
        }

    def _add_members(self, schema: Json, converted: Json, use: Use) -> None:
        members = mapping(schema.get("properties"))
        sent = {name: member for name, member in members.items() if name not in use.read_only}
        if members:
            converted["properties"] = {name: self._member(one, use) for name, one in sent.items()}
        # Swagger 2 documents often mark a property itself as required.
        marked = [name for name, member in sent.items() if mapping(member).get("required") is True]
        listed = [str(name) for name in sequence(schema.get("required"))]
        if required := [n for n in dict.fromkeys(listed + marked) if n not in use.read_only]:
            converted["required"] = required
        if isinstance(rest := schema.get("additionalProperties"), dict) and rest:
            converted["additionalProperties"] = self._member(rest, use)

    def _member(self, node: Any, use: Use) -> Json:
        member = self.convert(node, Use(is_patch=use.is_patch))
        return nullable(member) if use.is_patch else member

    def _forms(self, schema: Json, use: Use) -> list[Json]:
        nodes = sequence(schema.get("oneOf")) or sequence(schema.get("anyOf"))
        forms = [self.convert(node, replace(use, is_base=False)) for node in nodes]
        if field := discriminator_of(schema):
            references = {
                index: self._document.canonical(node["$ref"])
                for index, node in enumerate(nodes)
                if forms[index] and isinstance(node.get("$ref"), str)
            }
            tags = self._inheritance.tags(schema, list(references.values()))
            for index, reference in references.items():
                forms[index] = _tagged(forms[index], field, tags[reference])
        return forms


def _tagged(schema: Json, field: str, tags: list[Any]) -> Json:
    """The schema, for an object whose discriminator has one of these values."""
    distinct = [tag for index, tag in enumerate(tags) if tag not in tags[:index]]
    rule = {"properties": {field: {"enum": distinct}}} if tags else {}
    return schema | rule | {"required": [field]}
