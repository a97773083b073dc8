"""What a recorded body holds, and the schema that its values suggest."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from relay.importers.openapi.document import Json
from relay.importers.recorded.request import FILE, FORM, VARIABLE, Pairs, RecordedRequest
from relay.importers.recorded.screening import Screen, is_credential_name
from relay.limits import MB
from relay.manifest.model import BodyKind, body_kind
from relay.manifest.source import deeper_than

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# Examples have comments, and placeholders without quotes.
_LOOSE = re.compile(rf"({_STRING})|//[^\n]*+|({VARIABLE.pattern}|<[\w .-]++>|\$\w++)")
_PART = re.compile(r'(?im)^content-disposition: *form-data; *name="([^"\n]*)"(; *filename)?')
_GRAPHQL = re.compile(r"\s*+(?:(?:query|mutation)\b\s*+(\w*+)[^{]*+|fragment\b[^{]*+)?\{")
_LITERAL = re.compile(r'["#\ufdd0]|\d{4}')
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_DEEPEST = 4
_MOST_PROPERTIES = 50


@dataclass(frozen=True)
class RecordedBody:
    kind: BodyKind
    value: Any = field(default=None, repr=False)
    """The JSON value, or a raw body's text."""
    fields: Pairs = field(default_factory=list, repr=False)


def body_of(request: RecordedRequest) -> RecordedBody | None:
    media_type, text = request.header("Content-Type"), request.body
    kind = body_kind(media_type)
    if request.parts:
        return RecordedBody("multipart", fields=request.parts)
    if not text:
        return None
    if kind == "multipart" and (parts := _PART.findall(text)):
        return RecordedBody(kind, fields=[(name, FILE if file else "") for name, file in parts])
    if (value := json_in(text)) is not None or kind == "json":
        return RecordedBody("json", value)
    is_form = all("=" in piece for piece in text.split("&") if piece) and text[0] not in "<{["
    if media_type.lower().startswith(FORM) and is_form and len(text) <= MB:
        return RecordedBody("form", fields=parse_qsl(text, keep_blank_values=True))
    return RecordedBody("raw", text)


def json_in(text: str) -> Any:
    """The object or array, or else None. A placeholder without quotes is read as null."""
    if len(text) > MB or not text.lstrip().startswith(("{", "[")):
        return None
    strict = _LOOSE.sub(lambda match: match[1] or ("null" if match[2] else ""), text)
    try:
        value = json.loads(strict, strict=False)
    except (ValueError, RecursionError):
        return None
    return None if deeper_than(value, 100) else value


def credentials_in(value: Any) -> Iterator[tuple[str, str]]:
    """The members, at any depth, whose names are those of credentials."""
    if isinstance(value, list):
        for item in value:
            yield from credentials_in(item)
    elif isinstance(value, dict):
        for name, member in value.items():
            if isinstance(member, str) and is_credential_name(name):
                yield name, member
            yield from credentials_in(member)


def graphql_in(body: RecordedBody | None, screen: Screen) -> tuple[str, str]:
    """The document and its operation's name, unless a value is written in the document."""
    query = body.value.get("query") if body and isinstance(body.value, dict) else None
    if not isinstance(query, str) or not (start := _GRAPHQL.match(query)):
        return "", ""
    if _LITERAL.search(query) or not all(map(screen.passes, re.findall(r"\w+", query))):
        return "", ""
    return query, start[1] or ""


def schema_of(samples: list[Any], screen: Screen, depth: int = 0) -> Json:
    """Their type and their members' names, and none of their values."""
    kinds = {_TYPES.get(type(sample), "object") for sample in samples if sample is not None}
    if kinds == {"integer", "number"}:
        kinds = {"number"}
    if len(kinds) != 1:
        return {}
    kind = kinds.pop()
    # One whole number does not show that a price has no cents.
    kind = "number" if kind == "integer" else kind
    schema: Json = {"type": [kind, "null"] if None in samples else kind}
    if kind == "array" and depth < _DEEPEST:
        items = [item for sample in samples for item in sample or ()]
        if item_schema := schema_of(items, screen, depth + 1):
            schema["items"] = item_schema
    if kind == "object" and depth < _DEEPEST:
        members = members_of(samples, screen)
        if 0 < len(members) <= _MOST_PROPERTIES:
            schema["properties"] = {
                name: schema_of(values, screen, depth + 1) for name, values in members.items()
            }
    return schema


def members_of(samples: list[Any], screen: Screen) -> dict[str, list[Any]]:
    """The values under each name. Empty unless all are objects, with words for names."""
    members: dict[str, list[Any]] = {}
    for sample in samples:
        if not isinstance(sample, dict | None):
            return {}
        for name, value in (sample or {}).items():
            members.setdefault(name, []).append(value)
    return members if all(map(screen.passes, members)) else {}
