"""A tool's input schema as a command's arguments."""

import re
from typing import Any
from urllib.parse import unquote

from relay.manifest.pointers import PointerError, follow
from relay.manifest.schemas import DEFS
from relay.names import fold
from relay.text import one_line

Json = dict[str, Any]
_DEEPEST = 40
_NAME = re.compile(r"[$@]?[\w.-]{1,128}")
_SCHEMAS = ("items", "additionalProperties", "not", "contains", "propertyNames")
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MAPS = ("properties", "patternProperties")
# What is left out is still checked, by the server.
_KEPT = (
    *("type", "enum", "const", "format", "pattern", "required", "description", "default"),
    *("minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"),
    *("uniqueItems", "minProperties", "maxProperties", "exclusiveMinimum", "exclusiveMaximum"),
)


class ToolSchema:
    """Servers write several drafts of JSON Schema. What `arguments` refer to is put in `defs`."""

    def __init__(self, root: Json, prefix: str) -> None:
        self.defs: dict[str, Json] = {}
        self._root, self._prefix = root, prefix
        self._names: dict[str, str] = {}

    def arguments(self) -> list[Json]:
        properties, required = self._members(self._root, _DEEPEST)
        if not properties and self._root.get("additionalProperties"):
            return [{"name": "arguments", "wire": "", "type": "object", "default": {}}]
        properties |= {name: {} for name in sorted(required - properties.keys())}
        taken: set[str] = set()
        return [self._argument(k, v, k in required, taken) for k, v in properties.items()]

    def _members(self, schema: Any, depth: int) -> tuple[Json, set[str]]:
        """With those of the schemas that it combines. Of alternatives, none is required."""
        if not isinstance(schema, dict) or not depth:
            return {}, set()
        properties = dict(schema.get("properties") or {})
        required = set(schema.get("required") or ())
        parts = [(self._target(schema["$ref"]), True)] if "$ref" in schema else []
        for key in ("allOf", "anyOf", "oneOf"):
            parts += [(part, key == "allOf") for part in schema.get(key, ())]
        for part, always in parts:
            more, needed = self._members(part, depth // max(len(parts), 2))
            required |= needed if always else set()
            for name, member in more.items():
                if properties.setdefault(name, member) != member and not always:
                    properties[name] = {"anyOf": [properties[name], member]}
        return properties, required

    def _argument(self, wire: str, written: Any, is_required: bool, taken: set[str]) -> Json:
        name = wire if _NAME.fullmatch(wire) else re.sub(r"[^\w.-]+", "_", wire)[:100] or "arg"
        while fold(name) in taken:
            name += "2"
        taken.add(fold(name))
        schema = self._converted(written, _DEEPEST)
        about = one_line(str(schema.pop("description", "")))
        argument: Json = {"name": name}
        if name != wire:
            argument["wire"] = "/" + wire.replace("~", "~0").replace("/", "~1")
        if schema.get("type") in ("string", "integer", "number", "boolean", "array", "object"):
            argument["type"] = schema.pop("type")
        if about:
            argument["description"] = about
        if is_required:
            argument["required"] = True
        if schema or "type" not in argument:
            argument["schema"] = schema
        return argument

    def _converted(self, written: Any, depth: int) -> Json:
        if not isinstance(written, dict) or not depth:
            return {}
        schema = {key: written[key] for key in _KEPT if key in written}
        for key in ("exclusiveMinimum", "exclusiveMaximum", "required"):
            if isinstance(schema.get(key), bool):
                del schema[key]
        for key in ("minimum", "maximum"):
            # Zod states the range of a safe integer for every whole number.
            if schema.get(key) in (2**53 - 1, 1 - 2**53):
                del schema[key]
        for key in _SCHEMAS:
            if written.get(key) is False:
                schema[key] = False
            elif isinstance(written.get(key), dict):
                schema[key] = self._converted(written[key], depth - 1)
        for key in (key for key in _LISTS if isinstance(written.get(key), list)):
            schema[key] = [self._converted(part, depth - 1) for part in written[key]]
        for key in (key for key in _MAPS if isinstance(written.get(key), dict)):
            schema[key] = {k: self._converted(v, depth - 1) for k, v in written[key].items()}
        if "oneOf" in schema and "anyOf" not in schema:
            # With a keyword left out, a value might fit two alternatives.
            schema["anyOf"] = schema.pop("oneOf")
        if not schema.get("not", True):
            del schema["not"]
        if "$ref" in written and self._target(written["$ref"]) is not None:
            schema["$ref"] = DEFS + self._defined(written["$ref"])
        if written.get("nullable") is True and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        return schema

    def _defined(self, reference: str) -> str:
        if reference not in self._names:
            name = self._names[reference] = f"{self._prefix}.{len(self._names) + 1}"
            self.defs[name] = self._converted(self._target(reference), _DEEPEST)
        return self._names[reference]

    def _target(self, reference: Any) -> Any:
        """None for one that leads out of the schema, since nothing is fetched."""
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        try:
            return follow(self._root, unquote(reference[1:]))
        except PointerError:
            return None
