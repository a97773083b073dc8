"""Finds manifests, and joins each with its settings and secrets."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from relay.errors import Fault, ManifestError, RelayError
from relay.files import bundled_folder, read_file
from relay.limits import Limits
from relay.loader.reader import examine, read_manifest
from relay.loader.server_file import read_servers
from relay.loader.structure import Structure
from relay.manifest.model import Manifest
from relay.manifest.server import ServerEntry
from relay.manifest.source import Finding, decode
from relay.names import fold, suggestion

ManifestSource = str | os.PathLike[str] | Mapping[str, Any]
EXAMPLE = "example-team"


@dataclass(frozen=True)
class Loaded:
    source: str
    manifest: Manifest
    server: ServerEntry | None = None

    def is_same(self, other: "Loaded") -> bool:
        identities = {one.server and one.server.identity for one in (self, other)}
        return self.manifest == other.manifest and len(identities) == 1


def load_manifests(
    sources: Iterable[ManifestSource],
    limits: Limits,
    apps: Collection[str] = (),
    environ: Mapping[str, str] | None = None,
) -> list[Loaded]:
    """Raises one `ManifestError` with the faults of them all.

    With `environ`, a source may also be a list of MCP servers. A file in a folder never is.
    """
    loaded: list[Loaded] = []
    faults: list[Fault] = []
    for name, data, path, was_named in _documents(sources, limits):
        try:
            servers = None
            if was_named and environ is not None:
                servers = read_servers(decode(data, name), name, path, environ, limits.depth)
            if servers is None:
                loaded.append(Loaded(name, parse_manifest(data, name, limits, apps)))
            else:
                loaded += (Loaded(name, manifest, server) for manifest, server in servers)
        except ManifestError as error:
            faults += error.faults
    if faults:
        raise ManifestError(faults)
    return loaded


def parse_manifest(
    data: bytes, source: str, limits: Limits, apps: Collection[str] = ()
) -> Manifest:
    """`apps` are the names under `builtin:` that the embedding program serves."""

    def may_use_service(manifest: Manifest) -> bool:
        return manifest.service in apps or _is_bundled(manifest)

    return read_manifest(
        data, source, _structure, depth=limits.depth, may_use_service=may_use_service
    )


def faults_in(document: dict[str, Any]) -> list[Finding]:
    return examine(document, _structure("manifest"))[1]


@cache
def helper_manifests() -> list[Manifest]:
    """The relay's own plugins, which are always there."""
    paths = sorted((bundled_folder("manifests") / "helpers").glob("*.json"))
    return [Manifest.model_validate_json(path.read_bytes()) for path in paths]


def distinct(loaded: Iterable[Loaded]) -> list[Loaded]:
    by_name: dict[str, Loaded] = {}
    for one in loaded:
        other = by_name.setdefault(fold(one.manifest.name), one)
        if not other.is_same(one):
            both = f"{other.source} and {one.source}"
            raise RelayError(f"{both} are both named `{one.manifest.name}`; rename one.")
    return list(by_name.values())


def bundled_manifests() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("manifests").glob("*.json"))}


@cache
def bundled_descriptions() -> dict[str, str]:
    files = bundled_manifests().items()
    return {name: json.loads(path.read_bytes())["description"] for name, path in files}


def _documents(
    sources: Iterable[ManifestSource], limits: Limits
) -> Iterator[tuple[str, bytes, Path | None, bool]]:
    """Each with its name, its file, and whether it was named itself and not found in a folder."""
    for source in sources:
        if isinstance(source, Mapping):
            name = f"<{source.get('name', 'manifest')}>"
            yield name, json.dumps(source, indent=1).encode(), None, True
        else:
            for path in files_of(source):
                yield str(path), read_file(path, limits), path, is_named(path, source)


def is_named(path: Path, source: str | os.PathLike[str]) -> bool:
    return path == Path(source).expanduser()


def files_of(source: str | os.PathLike[str]) -> list[Path]:
    shipped = bundled_manifests()
    # A bare name means the bundled plugin; a folder of that name is `./name`.
    if isinstance(source, str) and source in shipped:
        return [shipped[source]]
    path = bundled_folder("manifests") / EXAMPLE if source == EXAMPLE else Path(source).expanduser()
    if os.path.isdir(path):
        files = [f for f in sorted(path.iterdir()) if f.suffix.lower() == ".json"]
        if files := [file for file in files if not file.name.startswith(".")]:
            return files
        raise RelayError(f"The folder {path} holds no .json manifest.")
    if not os.path.exists(path):
        advice = f"for a bundled one, {suggestion(str(source), list(shipped))}"
        raise RelayError(f"There is no file, folder or plugin `{source}`; {advice}")
    return [path]


def _is_bundled(manifest: Manifest) -> bool:
    """By content, so that a copy of a bundled manifest is as good as the original."""
    path = bundled_manifests().get(manifest.name)
    return path is not None and Manifest.model_validate_json(path.read_bytes()) == manifest


@cache
def _structure(kind: str) -> Structure:
    return Structure(json.loads((bundled_folder("schemas") / f"{kind}.schema.json").read_bytes()))
