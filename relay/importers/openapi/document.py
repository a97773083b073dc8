"""An API description: its references, and its operations in OpenAPI 3's terms."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from relay.errors import RelayError
from relay.importers.openapi.yaml_reader import load_yaml
from relay.limits import Limits
from relay.manifest import source as json_source
from relay.manifest.pointers import PointerError, follow
from relay.text import clipped

Json = dict[str, Any]
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_ESCAPES = re.compile(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
_MOST_HOPS = 50


class InexpressibleError(Exception):
    """The message is the reason why an operation cannot become a command."""


def read_document(data: bytes, source: str, limits: Limits) -> Json:
    text = json_source.decode(data, source)
    if text.lstrip().startswith("<"):
        raise RelayError(f"{source} is a web page. Give the address of the raw JSON or YAML.")
    if text.lstrip().startswith("{"):
        # Half a surrogate pair, as a clipped emoji leaves, could never be written out again.
        text = _ESCAPES.sub(lambda match: "?" if match[1] else match[0], text)
        value = json_source.load(text, source, limits.depth)[0]
    else:
        value = load_yaml(text, source, limits)
    return mapping(value)


def is_description(text: str) -> bool:
    """Whether it is meant as something to import, even if it does not parse."""
    keys = ("openapi", "swagger", "name_for_model")
    try:
        return any(key in mapping(json.loads(text)) for key in keys)
    except (ValueError, RecursionError):
        return bool(re.search(rf"""(?m)(?:^|["'])(?:{"|".join(keys)})["']?\s*:""", text))


def mapping(value: Any) -> Json:
    """Real documents have nulls and lists where an object belongs."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def truthy(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes", "on"))


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    own: Json
    shared: Json
    """The path item."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Document:
    def __init__(self, root: Json, source: str) -> None:
        self.root = root
        self.is_swagger = "swagger" in root
        self.unreadable: list[tuple[str, str]] = []
        version = str(root.get("swagger") or root.get("openapi") or "")
        if not re.match(r"[23](\.|$)", version):
            found = f"has version {clipped(version)}" if version else "has no `openapi` field"
            raise RelayError(f"{source} {found}; Swagger 2.0 and OpenAPI 3 can be imported.")

    def target(self, reference: str) -> Any:
        if not reference.startswith("#"):
            raise InexpressibleError(f"`{clipped(reference)}` is in another file; bundle it first")
        try:
            return follow(self.root, unquote(reference[1:]))
        except PointerError:
            raise InexpressibleError(f"`{clipped(reference)}` does not exist") from None

    def resolve(self, node: Any) -> Json:
        """What stands beside a reference wins over what it points to."""
        found = mapping(node)
        for _ in range(_MOST_HOPS):
            if not isinstance(reference := found.get("$ref"), str):
                return found
            beside = {key: value for key, value in found.items() if key != "$ref"}
            found = {**mapping(self.target(reference)), **beside}
        raise InexpressibleError(f"`{clipped(reference or '')}` refers only to itself")

    def operations(self) -> Iterator[Operation]:
        for path, node in mapping(self.root.get("paths")).items():
            try:
                item = {} if path.startswith("x-") else self.resolve(node)
            except InexpressibleError as error:
                self.unreadable.append((path, str(error)))
                continue
            usual = {key: own for key, own in item.items() if key.lower() in _METHODS}
            for method, own in (usual | mapping(item.get("additionalOperations"))).items():
                yield Operation(method.upper(), path, mapping(own), item)

    def parameters(self, operation: Operation) -> list[Json]:
        """The path item's, and then the operation's own, which win."""
        both = sequence(operation.shared.get("parameters")) + sequence(
            operation.own.get("parameters")
        )
        return list(
            {(str(p.get("name")), str(p.get("in"))): p for p in map(self.resolve, both)}.values()
        )
