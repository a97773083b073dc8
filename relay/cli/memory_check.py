"""The part of `relay check` for memory's agents and types."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from relay.authoring.memory_files import MemoryFile, manifest_sources, memory_files
from relay.cli import terminal
from relay.cli.options import opened
from relay.errors import ManifestError, RelayError
from relay.loader.loading import bundled_manifests, load_manifests
from relay.manifest.model import Manifest
from relay.service.config import Config

if TYPE_CHECKING:
    from relay.service.installation import Installation


def check_memory_files(config: Config, paths: Sequence[str]) -> bool:
    """Returns whether all are valid. They may use the manifests and types among `paths`."""
    files = [one for path in paths for one in memory_files(path, config.limits)]
    if not files:
        return True
    given: list[Manifest] = []
    for path in paths:
        with suppress(RelayError):  # `check` has shown the faults of these.
            sources = manifest_sources(path, config.limits)
            given += (one.manifest for one in load_manifests(sources, config.limits))
    return asyncio.run(_check(config, files, given))


async def callable_manifests(installation: "Installation") -> list[Manifest]:
    """With the bundled ones, which a server may be given. The last of a name counts."""
    bundled = load_manifests(bundled_manifests(), installation.config.limits)
    own = await installation.owner.plugins.current()
    return [*(one.manifest for one in bundled), *own.manifests]


async def _check(config: Config, files: Sequence[MemoryFile], given: Sequence[Manifest]) -> bool:
    # Imported late: it is slow to load, and a manifest is checked without it.
    from relay.memory.definitions import shipped

    async with opened(config) as installation:
        manifests = [*await callable_manifests(installation), *given]
        store = installation.owner.memory.store
        known = await store.definitions() if installation.database.exists else shipped()
    is_valid = True
    for file in sorted(files, key=lambda file: file.is_agent):
        try:
            known = file.added_to(known, manifests)
        except ManifestError as error:
            terminal.note(str(error), "red")
            is_valid = False
        else:
            terminal.out(f"{file.path}: ok, a memory {'agent' if file.is_agent else 'type'}")
    return is_valid
