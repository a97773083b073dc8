"""The operator's manifests, read again whenever they change on disk."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay.errors import RelayError
from relay.limits import Limits
from relay.loader.loading import Loaded, files_of, is_named, load_manifests
from relay.names import fold


@dataclass(frozen=True)
class WatchedFile:
    path: Path
    stamp: tuple[int, int] | None = None
    loaded: tuple[Loaded, ...] = ()
    """Its last good manifest, or the servers that it lists."""
    problem: str | None = None


class WatchedFiles:
    def __init__(self, sources: Sequence[str], limits: Limits, apps: Collection[str]) -> None:
        self._sources, self._limits, self._apps = sources, limits, apps
        self._known: dict[str, list[WatchedFile]] = {}

    def current(self) -> list[WatchedFile]:
        """What is wrong at the first look raises; later it is only reported."""
        first = not self._known
        for source in self._sources:
            known = {one.path: one for one in self._known.get(source, ())}
            try:
                paths = files_of(source)
            except RelayError:
                if first:
                    raise
                paths = list(known)
            before = (known.get(path, WatchedFile(path)) for path in paths)
            self._known[source] = [self._read(one, source) for one in before]
        files = _without_twins([one for some in self._known.values() for one in some])
        if first and (problems := [one.problem for one in files if one.problem]):
            self._known = {}
            raise RelayError("\n".join(problems))
        return files

    def _read(self, before: WatchedFile, source: str) -> WatchedFile:
        try:
            status = before.path.stat()
        except OSError as error:
            return replace(before, stamp=None, problem=f"{before.path}: {error.strerror}.")
        stamp = status.st_mtime_ns, status.st_size
        if stamp == before.stamp:
            return before
        environ = os.environ if is_named(before.path, source) else None
        try:
            loaded = load_manifests([before.path], self._limits, self._apps, environ)
        except RelayError as error:
            return replace(before, stamp=stamp, problem=str(error))
        return WatchedFile(before.path, stamp, tuple(loaded))


def _without_twins(files: list[WatchedFile]) -> list[WatchedFile]:
    kept: list[WatchedFile] = []
    owners: dict[str, Loaded] = {}
    for file in files:
        own, problem = [], file.problem
        for one in file.loaded:
            name = one.manifest.name
            if (first := owners.get(fold(name))) is None:
                own.append(owners.setdefault(fold(name), one))
            elif not first.is_same(one):
                problem = f"{first.source} and {one.source} are both named `{name}`; rename one."
        kept.append(replace(file, loaded=tuple(own), problem=problem))
    return kept
