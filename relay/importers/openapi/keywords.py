"""A schema's plain keywords, such as its type and bounds, as JSON Schema 2020-12 has them."""

import json
from functools import lru_cache
from typing import Any

from relay.importers.openapi import wording
from relay.importers.openapi.document import Json, mapping, sequence, truthy
from relay.manifest.schemas import compile_schema

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
# Vendors use other formats loosely, and to enforce them would refuse what the API takes.
_FORMATS = {"date": "date", "date-time": "date-time", "binary": "binary", "byte": "byte"}
_FORMATS |= dict.fromkeys(("unix-time", "unixtime", "unix-timestamp"), "unix-time")
_HUGE = 2**31 - 1
_NULLABLE = ("nullable", "x-nullable")
_NOTES = {*_NULLABLE, "description", "title", "example", "default", "deprecated"}
_KINDS = (
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (str, "string"),
    (list, "array"),
    (dict, "object"),
)


def own_rules(schema: Json) -> Json:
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
        # A call's words get their types from the schema: `null` and `1` could be text.
        rules.setdefault("type", _type_of(choices))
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


def allows_null(schema: Json) -> bool:
    # OpenAPI 3.0 ignores what stands beside a `$ref`, so vendors add the mark as a further part.
    marks = [part for part in map(mapping, sequence(schema.get("allOf"))) if part.keys() <= _NOTES]
    is_marked = any(truthy(one.get(key)) for one in (schema, *marks) for key in _NULLABLE)
    return is_marked or any(name in (None, "null") for name in sequence(schema.get("type")))


def nullable(schema: Json) -> Json:
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        notes: Json = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        if schema.keys() == {"anyOf"} and {"type": "null"} in schema["anyOf"]:
            return schema | notes
        return {"anyOf": [schema, {"type": "null"}], **notes}
    if "properties" in schema:
        schema.setdefault("type", "object")
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _type_of(choices: list[Any]) -> str | list[str]:
    names = (
        next((name for kind, name in _KINDS if isinstance(choice, kind)), "null")
        for choice in choices
    )
    types = list(dict.fromkeys(names))
    return types if len(types) > 1 else types[0]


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
