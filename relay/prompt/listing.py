"""Which plugins the prompt shows in full, and which only by name."""

from dataclasses import dataclass

from relay.calls.usage import usage
from relay.manifest.catalog import Catalog
from relay.manifest.model import Manifest
from relay.text import clipped, one_line


@dataclass(frozen=True)
class Listing:
    in_full: list[Manifest]
    by_name: list[str]
    unnamed: int

    @property
    def is_partial(self) -> bool:
        return bool(self.by_name or self.unnamed)


def listing(catalog: Catalog, budget: int) -> Listing:
    manifests = list(catalog.manifests.values())
    sizes = {manifest.name: _size(manifest, catalog, budget) for manifest in manifests}
    if sum(sizes.values()) <= budget:
        return Listing(manifests, [], 0)
    # Small plugins stay whole, within half the budget. With many, the choice would be arbitrary.
    small, room = set(), budget // 2 if len(manifests) <= 20 else 0
    for name, size in sorted(sizes.items(), key=lambda pair: pair[1]):
        if size <= room:
            small.add(name)
            room, budget = room - size, budget - size
    others = [manifest for manifest in manifests if manifest.name not in small]
    in_full = [manifest for manifest in manifests if manifest.name in small]
    # The text about searching needs room too.
    budget -= 250
    for longest in (600, 80, 0):
        lines = [_summary(manifest, longest) for manifest in others]
        if sum(len(line) + 1 for line in lines) <= budget:
            return Listing(in_full, lines, 0)
    fitting = max(budget, 0) // (max(map(len, lines)) + 1)
    return Listing(in_full, lines[:fitting], len(lines) - fitting)


def _size(manifest: Manifest, catalog: Catalog, most: int) -> int:
    """Counted no further than `most`, as a usage line takes time to make."""
    size = len(manifest.name) + len(manifest.description) + len(manifest.instructions) + 7
    for entry in catalog.commands(manifest.name):
        if size > most:
            break
        size += len(entry.command.description) + len(usage(entry)) + 2
    return size


def _summary(manifest: Manifest, longest: int) -> str:
    about = one_line(f"{manifest.description.rstrip('.')}. {manifest.instructions}").strip(". ")
    return f"{manifest.name}: {clipped(about, longest)}" if about and longest else manifest.name
