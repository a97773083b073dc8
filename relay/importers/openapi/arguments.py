"""An operation's parameters and body as one flat list of arguments."""

import re
from dataclasses import dataclass
from typing import Any

from relay.importers.openapi import wording
from relay.importers.openapi.document import Document, InexpressibleError, Json, mapping, truthy
from relay.importers.openapi.paths import keeps_slashes
from relay.importers.openapi.schemas import Schemas, Use
from relay.manifest.model import PLACEHOLDER, Command, body_kind
from relay.text import clipped, compact_json

_SHORT_BOUNDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
}
_DEFAULT_STYLES = ("form", "simple", "cookie")
# OpenAPI says to ignore the first three, and the relay sets the others.
_IGNORED_HEADERS = ("accept", "content-type", "authorization", "content-length", "host")
_KINDS = ("json", "form", "multipart", "raw")
_MERGE_PATCH = "application/merge-patch+json"


@dataclass(frozen=True)
class _Field:
    name: str
    wire: str | None
    place: str
    value: Json
    required: bool


class Arguments:
    """Collects the arguments of one command."""

    def __init__(self, document: Document, schemas: Schemas, method: str, endpoint: str) -> None:
        self._fields: list[_Field] = []
        self._document, self._schemas = document, schemas
        self._usual = Command(method=method).usual_place
        self._placeholders = PLACEHOLDER.findall(endpoint)

    def items(self) -> list[Json]:
        names = wording.argument_names([(field.name, field.place) for field in self._fields])
        return [self._argument(*pair) for pair in zip(names, self._fields, strict=True)]

    def add_constant_header(self, name: str, value: str) -> None:
        self._add(name, name, "header", {"const": value}, required=False)

    def add_parameters(self, parameters: list[Json], wide: set[str]) -> None:
        """`wide` are the placeholders that the path template lets hold slashes."""
        declared = {str(p.get("name")): p for p in parameters if p.get("in") == "path"}
        for placeholder in dict.fromkeys(self._placeholders):
            parameter = declared.get(placeholder, {"name": placeholder, "in": "path"})
            self._add_parameter(parameter, is_wide=placeholder in wide)
        for parameter in parameters:
            place, name = parameter.get("in"), parameter.get("name")
            if place == "querystring":
                self._add_fields(self._content(parameter)[1], "query", required=False)
            elif place not in ("path", "query", "header", "cookie") or name in (None, ""):
                raise InexpressibleError(f"a parameter has no name, or is in `{place}`")
            elif place != "path" and (
                place != "header" or str(name).lower() not in _IGNORED_HEADERS
            ):
                self._add_parameter(parameter)

    def add_body(self, body: Json) -> str | None:
        """Returns the command's `body` field."""
        if not mapping(body.get("content")):
            return None
        media_type, content = self._content(body)
        kind, required = body_kind(media_type), truthy(body.get("required"))
        if kind == "raw":
            textual = re.match(r"text/|.*(xml|yaml|json|graphql|sql)", media_type)
            value = {"type": "string" if textual else "file", **_described(body, {})}
            self._add("body" if textual else "file", None, "body", value, required=True)
            return media_type.replace("*/*", "application/octet-stream")
        self._add_fields(
            content, "body", required=required, kind=kind, body=body, is_patch=_is_patch(media_type)
        )
        if kind != "json":
            return kind
        return media_type if "+json" in media_type and "*" not in media_type else "json"

    def _content(self, holder: Json) -> tuple[str, Json]:
        """The media type that suits a model best."""
        offered = {}
        for media_type, node in mapping(holder.get("content")).items():
            content = self._document.resolve(node)
            is_json = media_type == "*/*" and self._is_structured(content)
            offered["application/json" if is_json else media_type] = content
        if not offered:
            raise InexpressibleError("a parameter has no content")
        best = min(offered, key=_rank)
        return best, offered[best]

    def _is_structured(self, content: Json) -> bool:
        schema = self._schemas.flattened(self._schemas.convert(content.get("schema")))
        return schema.get("type") in ("object", "array") or "properties" in schema

    def _add_parameter(self, parameter: Json, *, is_wide: bool = False) -> None:
        wire, place = str(parameter["name"]), parameter["in"]
        as_json = "schema" not in parameter and bool(mapping(parameter.get("content")))
        holder = self._content(parameter)[1] if as_json else parameter
        # Without a schema it is text, unless it has a type in Swagger's manner.
        schema = self._schemas.convert(holder.get("schema") or {"type": "string", **parameter})
        value = self._value(schema or {"type": "string"}, parameter)
        value |= {"style": "json"} if as_json else _style(parameter, place)
        pattern = self._schemas.flattened(schema).get("pattern", "")
        if place == "path" and (is_wide or keeps_slashes(parameter, pattern)):
            value["slashes"] = True
        required = truthy(parameter.get("required")) and place != "path"
        if required and len(value.get("enum", ())) == 1:
            # There is nothing to choose, as with a version header.
            value["default"], required = value["enum"][0], False
        self._add(wire, wire, place, value, required=required)

    def _add_fields(
        self,
        content: Json,
        place: str,
        *,
        required: bool,
        kind: str = "form",
        body: Json | None = None,
        is_patch: bool = False,
    ) -> None:
        schema = self._schemas.convert(content.get("schema"), Use(is_patch=is_patch))
        flat = self._schemas.flattened(schema)
        forms = [self._schemas.flattened(form) for form in flat.get("anyOf", ())]
        forms = [form for form in forms if form.get("type") != "null"]
        members, needed = dict(flat.get("properties", {})), set(flat.get("required", ()))
        if len(forms) == 1 or (forms and (members or kind != "json")):
            needed |= set.intersection(*(set(form.get("required", ())) for form in forms))
            for name in dict.fromkeys(
                name for form in forms for name in form.get("properties", ())
            ):
                ways = [
                    form["properties"][name] for form in forms if name in form.get("properties", ())
                ]
                ways = list({compact_json(way): way for way in ways}.values())
                members.setdefault(name, ways[0] if len(ways) == 1 else {"anyOf": ways})
        if not members:
            whole = self._value(schema or {"type": "object"}, body or {})
            self._add("body", "" if kind == "json" else None, place, whole, required=required)
            return
        for name, member in members.items():
            encoding = mapping(mapping(content.get("encoding")).get(name))
            value = self._value(member, {}) | ({} if kind == "json" else _style(encoding, place))
            pointer = "/" + name.replace("~", "~0").replace("/", "~1")
            wire = pointer if kind == "json" and name[:1] in ("", "/") else name
            self._add(name, wire, place, value, required=name in needed)

    def _add(self, name: str, wire: str | None, place: str, value: Json, *, required: bool) -> None:
        self._fields.append(_Field(name, wire, place, value, required))

    def _argument(self, name: str, field: _Field) -> Json:
        in_path = name in self._placeholders or field.wire in self._placeholders
        argument: Json = {"name": name, **field.value}
        if field.required:
            argument["required"] = True
        if field.place != ("path" if in_path else self._usual):
            argument["in"] = field.place
        if field.wire not in (None, name):
            argument["wire"] = field.wire
        return argument

    def _value(self, schema: Json, holder: Json) -> Json:
        flat = self._schemas.flattened(schema)
        short = self._short(flat, depth=2) or self._optional_file(flat)
        if short is None:
            short = {
                "schema": {k: v for k, v in schema.items() if k not in ("description", "default")}
            }
        return short | _described(holder, flat)

    def _optional_file(self, flat: Json) -> Json | None:
        """A file that may be null is simply one that may be left out."""
        types = flat.get("type")
        forms = (
            [{**flat, "type": t} for t in types]
            if isinstance(types, list)
            else flat.get("anyOf", [])
        )
        real = [
            self._short(self._schemas.flattened(f), 2) for f in forms if f.get("type") != "null"
        ]
        only = real[0] if len(real) == 1 else None
        return (
            only if only and "file" in (only["type"], only.get("items", {}).get("type")) else None
        )

    def _short(self, flat: Json, depth: int) -> Json | None:
        """The short form, if it can say all that the schema does."""
        rules = {k: v for k, v in flat.items() if k not in ("description", "default")}
        kind = rules.pop("type", None)
        if not isinstance(kind, str) or kind == "null":
            return None
        if rules.get("format") in ("binary", "byte"):
            return {"type": "file"} | ({"encoding": "base64"} if rules["format"] == "byte" else {})
        short: Json = {"type": kind}
        for ours, theirs in zip(("min", "max"), _SHORT_BOUNDS.get(kind, ()), strict=False):
            if theirs in rules:
                short[ours] = rules.pop(theirs)
        short |= {key: rules.pop(key) for key in ("enum", "pattern", "format") if key in rules}
        if "items" in rules and kind == "array" and depth:
            short["items"] = self._short(self._schemas.flattened(rules.pop("items")), depth - 1)
        return None if rules or short.get("items", {}) is None else short


def _is_patch(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower() == _MERGE_PATCH


def _rank(media_type: str) -> tuple[int, bool, bool]:
    """A merge patch comes before plain JSON, since it can also remove a field."""
    kind = _KINDS.index(body_kind(media_type))
    return kind, not _is_patch(media_type), media_type != "application/json"


def _described(holder: Json, schema: Json) -> Json:
    """A default is the server's to apply, so it is only mentioned."""
    text: Any = wording.summary(holder.get("description")) or schema.get("description", "")
    if "default" in schema and schema["default"] != "":
        default = schema["default"]
        shown = clipped(default if isinstance(default, str) else compact_json(default), 40)
        text = f"{text} (default {shown})" if text else f"default {shown}"
    return {"description": text} if text else {}


def _style(parameter: Json, place: str) -> Json:
    style = parameter.get("style")
    fields: Json = {} if style is None or style in _DEFAULT_STYLES else {"style": style}
    usual = place not in ("path", "header") and not fields
    if "explode" in parameter and style != "deepObject" and truthy(parameter["explode"]) != usual:
        fields["explode"] = not usual
    return fields
