"""An API description: its references, and its operations in OpenAPI 3's terms."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urljoin

from relay.errors import RelayError
from relay.importers.openapi.reading import read_value
from relay.limits import Limits
from relay.manifest.pointers import PointerError, follow
from relay.text import clipped

Json = dict[str, Any]
Read = Callable[[str], tuple[Any, str]]
"""From a file's address to its value, and the address that its references start from."""

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_EXTENSION = re.compile(r"(?i)\.(json|ya?ml)$")
_MOST_HOPS = 50


class InexpressibleError(Exception):
    """The message is the reason why an operation cannot become a command."""


def read_document(data: bytes, source: str, limits: Limits) -> Json:
    return mapping(read_value(data, source, limits))


def is_description(text: str) -> bool:
    """Whether it is meant as something to import, even if it does not parse."""
    keys = ("openapi", "swagger", "name_for_model")
    try:
        return any(key in mapping(json.loads(text)) for key in keys)
    except (ValueError, RecursionError):
        return bool(re.search(rf"""(?m)(?:^|["'])(?:{"|".join(keys)})["']?\s*:""", text))


def is_reference(target: Any) -> bool:
    """A discriminator's mapping holds references, and also the plain names of schemas."""
    return isinstance(target, str) and bool(re.search("[#/]", target) or _EXTENSION.search(target))


def name_of(reference: str) -> str:
    """The last step of its pointer, or else its file's name."""
    file, _, pointer = reference.partition("#")
    return unquote((pointer or _EXTENSION.sub("", file.partition("?")[0])).rpartition("/")[2])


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
    """`read` gives the further files that references name, when one is first needed."""

    def __init__(
        self, root: Json, source: str, address: str = "", read: Read | None = None
    ) -> None:
        self.root = root
        self.is_swagger = "swagger" in root
        self.unreadable: list[tuple[str, str]] = []
        self.warnings: set[str] = set()
        self._address, self._read = address.partition("#")[0], read
        self._files: dict[str, Any] = {"": root}
        self._failures: dict[str, str] = {}
        version = str(root.get("swagger") or root.get("openapi") or "")
        if not re.match(r"[23](\.|$)", version):
            found = f"has version {clipped(version)}" if version else "has no `openapi` field"
            raise RelayError(
                f"{source} {found}; Swagger 2.0 and OpenAPI 3 can be imported, "
                "as can curl commands, Postman collections and HAR files."
            )

    def target(self, reference: str) -> Any:
        file, _, pointer = self._absolute(reference, self._address).partition("#")
        try:
            return follow(self._file(file), unquote(pointer))
        except PointerError:
            raise InexpressibleError(f"`{self._shown(reference)}` does not exist") from None

    def canonical(self, reference: str) -> str:
        """One spelling for all references to a schema, including those that pass through others."""
        with suppress(InexpressibleError):
            for _ in range(_MOST_HOPS):
                node = mapping(self.target(reference))
                if node.keys() != {"$ref"} or not isinstance(node["$ref"], str):
                    break
                reference = node["$ref"]
        file, _, pointer = self._absolute(reference, self._address).partition("#")
        return f"{file}#{quote(unquote(pointer), errors='replace')}"

    def schema_references(self) -> dict[str, str]:
        """A reference to each named schema."""
        table = "#"
        with suppress(InexpressibleError):
            for step in ("definitions",) if self.is_swagger else ("components", "schemas"):
                table = self.canonical(f"{table}/{step}")
            return {
                name: f"{table}/{quote(name.replace('~', '~0').replace('/', '~1'))}"
                for name in mapping(self.target(table))
            }
        return {}

    def resolve(self, node: Any) -> Json:
        """What stands beside a reference wins over what it points to."""
        found = mapping(node)
        for _ in range(_MOST_HOPS):
            if not isinstance(reference := found.get("$ref"), str):
                return found
            beside = {key: value for key, value in found.items() if key != "$ref"}
            found = {**mapping(self.target(reference)), **beside}
        raise InexpressibleError(f"`{self._shown(reference or '')}` refers only to itself")

    def resolve_or_warn(self, node: Any) -> Json:
        """For a part that a command can do without."""
        try:
            return self.resolve(node)
        except InexpressibleError as error:
            self.warnings.add(f"A part is ignored, since {error}.")
            return {}

    def operations(self) -> Iterator[Operation]:
        for path, node in (self._readable("paths", self.root.get("paths")) or {}).items():
            item = {} if path.startswith("x-") else self._readable(path, node) or {}
            usual = {key: own for key, own in item.items() if key.lower() in _METHODS}
            for method, own in (usual | mapping(item.get("additionalOperations"))).items():
                if (resolved := self._readable(f"{method.upper()} {path}", own)) is not None:
                    yield Operation(method.upper(), path, resolved, item)

    def parameters(self, operation: Operation) -> list[Json]:
        """The path item's, and then the operation's own, which win."""
        both = sequence(operation.shared.get("parameters")) + sequence(
            operation.own.get("parameters")
        )
        return list(
            {(str(p.get("name")), str(p.get("in"))): p for p in map(self.resolve, both)}.values()
        )

    def _readable(self, label: str, node: Any) -> Json | None:
        try:
            return self.resolve(node)
        except InexpressibleError as error:
            self.unreadable.append((label, str(error)))
            return None

    def _file(self, address: str) -> Any:
        if address not in self._files and address not in self._failures:
            try:
                if not self._read:
                    raise InexpressibleError(
                        "is in another file; import the description by its address, or bundle it"
                    )
                value, base = self._read(address)
                self._files[address] = self._rebased(value, base)
            except InexpressibleError as error:
                self._failures[address] = f"`{self._shown(address)}` {error}"
        if address in self._failures:
            raise InexpressibleError(self._failures[address])
        return self._files[address]

    def _rebased(self, node: Any, base: str) -> Any:
        """A copy of another file, whose references mean the same wherever they are followed."""
        if isinstance(node, list):
            return [self._rebased(item, base) for item in node]
        if not isinstance(node, dict):
            return node
        copy = {key: self._rebased(value, base) for key, value in node.items()}
        if isinstance(node.get("$ref"), str):
            copy["$ref"] = self._absolute(node["$ref"], base)
        targets = mapping(mapping(copy.get("discriminator")).get("mapping"))
        targets |= {
            tag: self._absolute(to, base) for tag, to in targets.items() if is_reference(to)
        }
        return copy

    def _absolute(self, reference: str, base: str) -> str:
        """A reference into the first file stays a bare `#pointer`."""
        file, _, pointer = reference.partition("#")
        with suppress(ValueError):
            file = urljoin(base, file) if file else base
        return f"{'' if file == self._address else file}#{pointer}"

    def _shown(self, reference: str) -> str:
        folder = self._address.partition("?")[0].rpartition("/")[0]
        # A query may hold a key.
        plain = re.sub(r"\?[^#]*", "", reference)
        return clipped(plain.removeprefix(f"{folder}/") if folder else plain, 200)
