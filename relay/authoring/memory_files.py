"""Tells the files of memory's agents and types from manifests, and checks them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relay.errors import Fault, ManifestError, RelayError
from relay.files import read_file
from relay.limits import Limits
from relay.loader.loading import files_of
from relay.manifest.model import Manifest
from relay.manifest.source import Finding, decode, lines_of, load

if TYPE_CHECKING:
    from relay.memory.definitions import Definitions


@dataclass(frozen=True)
class MemoryFile:
    path: Path
    text: str
    document: dict[str, Any]
    repeats: list[Finding]
    is_agent: bool

    def added_to(self, known: "Definitions", manifests: Sequence[Manifest]) -> "Definitions":
        """Raises a `ManifestError` with the file's faults. An agent may call any of `manifests`."""
        findings = list(self.repeats)
        try:
            if not self.is_agent:
                uri = known.new_type(self.document)
                known = replace(known, types={**known.types, uri: self.document})
            elif found := known.agent_findings(self.document, manifests):
                findings += found
            else:
                agent = known.agent_of(self.document)
                known = replace(known, agents={**known.agents, agent.name: agent})
        except RelayError as error:
            findings.append(((), str(error)))
        if findings:
            lines = lines_of(self.text, [at for at, _ in findings])
            raise ManifestError([Fault(str(self.path), lines[at], text) for at, text in findings])
        return known


def memory_files(source: str, limits: Limits) -> list[MemoryFile]:
    """Whatever cannot be read is left to the loader of manifests, which says why."""
    try:
        paths = files_of(source)
    except RelayError:
        return []
    return [found for path in paths if (found := _read(path, limits))]


def manifest_sources(source: str, limits: Limits) -> Sequence[str | Path]:
    """A file or folder, less its agents and types."""
    others = {one.path for one in memory_files(source, limits)}
    return [path for path in files_of(source) if path not in others] if others else [source]


def _read(path: Path, limits: Limits) -> MemoryFile | None:
    if not os.path.isfile(path):
        return None  # A pipe can be read only once.
    try:
        text = decode(read_file(path, limits), str(path))
        document, repeats = load(text, str(path), limits.depth)
    except RelayError:
        return None
    if not isinstance(document, dict):
        return None
    is_agent = str(document.get("$schema")).endswith("agent.schema.json")
    if not is_agent and {"commands", "apiURL", "plugins"} & document.keys():
        return None
    is_agent = is_agent or bool({"on", "produces", "call"} & document.keys())
    if is_agent or "$id" in document:
        return MemoryFile(path, text, document, repeats, is_agent)
    return None
