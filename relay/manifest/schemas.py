"""JSON Schema: what a schema admits, and its verdicts in plain words."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationError

from relay.numbers import with_decimals
from relay.text import clipped, listed

Schema = Mapping[str, Any]
DEFS = "#/$defs/"

_NOUNS = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_RULES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "must have at least {} character(s)",
    "maxLength": "must have at most {} character(s)",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "pattern": "must match the pattern {}",
    "format": "must have the format {}",
    "const": "must be {}",
    "required": "needs `{}`",
}


@dataclass(frozen=True)
class Shape:
    """A schema seen through its references and alternatives."""

    schema: Schema
    defs: Mapping[str, Schema]

    @cached_property
    def parts(self) -> list[Schema]:
        """The schema and all that it combines. Each definition is visited once."""
        found, seen = [self.schema], set()
        for part in found:
            name = str(part.get("$ref", "")).removeprefix(DEFS)
            if name in self.defs and name not in seen:
                seen.add(name)
                found.append(self.defs[name])
            for key in ("allOf", "anyOf", "oneOf"):
                found += [branch for branch in part.get(key, ()) if isinstance(branch, dict)]
        return found

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that it names. Empty means any."""
        named = (part.get("type", ()) for part in self.parts)
        return frozenset(t for one in named for t in ([one] if isinstance(one, str) else one))

    @property
    def is_numeric(self) -> bool:
        return bool(self.types) and self.types <= {"integer", "number"}

    @cached_property
    def is_list(self) -> bool:
        return self.types - {"null"} == {"array"}

    @property
    def admits_null(self) -> bool:
        return not self.types or "null" in self.types

    @cached_property
    def choices(self) -> list[Any]:
        return [choice for part in self.parts for choice in part.get("enum", ())]

    @cached_property
    def item(self) -> "Shape":
        return self._any_of([part.get("items") for part in self.parts])

    def member(self, key: str) -> "Shape":
        return self.members.get(key, ANYTHING)

    @cached_property
    def members(self) -> dict[str, "Shape"]:
        named = [part.get("properties", {}) for part in self.parts]
        return {key: self._any_of([one.get(key) for one in named]) for own in named for key in own}

    @cached_property
    def may_have_format(self) -> bool:
        """False if no part of a value, however deep, has a `format`."""
        used = [self.defs[name] for name in reachable(self.schema, self.defs)]
        return "'format'" in repr([self.schema, used])

    def or_null(self) -> "Shape":
        if not self.schema or "null" in self.types or self.get("format") == "file":
            return self
        if not isinstance(kind := self.schema.get("type"), str) or len(self.parts) > 1:
            own = {"$defs": self.schema["$defs"]} if "$defs" in self.schema else {}
            # Without a type of its own, it must not come to admit only null.
            null = {"type": "null"} if self.types else {"const": None}
            return Shape({"anyOf": [self.schema, null], **own}, self.defs)
        choices = {"enum": [*self.choices, None]} if self.choices else {}
        return Shape({**self.schema, "type": [kind, "null"], **choices}, self.defs)

    def get(self, keyword: str) -> Any:
        return next((part[keyword] for part in self.parts if keyword in part), None)

    def errors(self, value: Any) -> Iterator[ValidationError]:
        return self.validator.iter_errors(with_decimals(value))

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        # Handing over every definition would make each argument pay for the whole API.
        used = {name: self.defs[name] for name in reachable(self.schema, self.defs)}
        return compile_schema({**self.schema, "$defs": {**used, **self.schema.get("$defs", {})}})

    def _any_of(self, schemas: list[Any]) -> "Shape":
        found = [schema for schema in schemas if isinstance(schema, dict)]
        return Shape({"anyOf": found} if len(found) > 1 else next(iter(found), {}), self.defs)


ANYTHING = Shape({}, {})


def compile_schema(schema: Schema) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(dict(schema), validate_formats=True, offline=True)


def references(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(node.get("$ref"), str):
                yield node["$ref"]
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def reachable(value: Any, defs: Mapping[str, Schema]) -> set[str]:
    """The names of the definitions that `value` needs, directly or not."""
    names: set[str] = set()
    pending = [value]
    while pending:
        for reference in references(pending.pop()):
            name = reference.removeprefix(DEFS).partition("/")[0]
            if name in defs and name not in names:
                names.add(name)
                pending.append(defs[name])
    return names


def broken_rule(error: ValidationError) -> str:
    """The rule as the rest of a sentence that begins with the value's name."""
    kind, value = error.kind.name, error.kind.value
    if kind == "required":
        return _RULES[kind].format(value)
    if kind == "additionalProperties":
        return f"has no field `{clipped(listed(value))}`"
    if kind in ("anyOf", "oneOf"):
        return _unmet_alternatives(error)
    if kind == "type":
        rule = "must be " + " or ".join(_NOUNS[name] for name in value)
    elif kind == "enum":
        rule = "must be one of " + listed([v if isinstance(v, str) else shown(v) for v in value])
    elif kind in _RULES:
        rule = _RULES[kind].format(value)
    else:
        return "is not valid: " + clipped(error.message, 200)
    return f"{rule}, not {shown(error.instance)}"


def _unmet_alternatives(error: ValidationError) -> str:
    branches: list[list[ValidationError]] = error.kind.value
    if not all(branches):
        return "fits more than one of its forms; give the fields of one only"
    depth = len(error.instance_path)
    reasons = (
        " ".join([*map(str, branch[0].instance_path[depth:]), broken_rule(branch[0])])
        for branch in branches
    )
    return "fits none of its forms: " + clipped("; or ".join(dict.fromkeys(reasons)), 400)


def shown(value: Any) -> str:
    if isinstance(value, Decimal):
        return clipped(str(value), 60)
    return clipped(json.dumps(value, ensure_ascii=False, default=float), 60)
