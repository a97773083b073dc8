"""The operator's manifests, read again whenever they change on disk."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay.errors import RelayError
from relay.limits import Limits
from relay.loader.loading import files_of, load_manifests
from relay.manifest.model import Manifest
from relay.names import fold


@dataclass(frozen=True)
class WatchedFile:
    path: Path
    stamp: tuple[int, int] | None = None
    manifest: Manifest | None = None
    """The last good one."""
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
            self._known[source] = [self._read(known.get(path, WatchedFile(path))) for path in paths]
        files = _without_twins([one for some in self._known.values() for one in some])
        if first and (problems := [one.problem for one in files if one.problem]):
            self._known = {}
            raise RelayError("\n".join(problems))
        return files

    def _read(self, before: WatchedFile) -> WatchedFile:
        try:
            status = before.path.stat()
        except OSError as error:
            return replace(before, stamp=None, problem=f"{before.path}: {error.strerror}.")
        stamp = status.st_mtime_ns, status.st_size
        if stamp == before.stamp:
            return before
        try:
            [loaded] = load_manifests([before.path], self._limits, self._apps)
        except RelayError as error:
            return replace(before, stamp=stamp, problem=str(error))
        return WatchedFile(before.path, stamp, loaded.manifest)


def _without_twins(files: list[WatchedFile]) -> list[WatchedFile]:
    kept: list[WatchedFile] = []
    owners: dict[str, WatchedFile] = {}
    for one in files:
        first = owners.setdefault(fold(one.manifest.name), one) if one.manifest else one
        if first is one:
            kept.append(one)
        elif one.manifest and first.manifest != one.manifest:
            problem = (
                f"{first.path} and {one.path} are both named `{one.manifest.name}`; rename one."
            )
            kept.append(replace(one, manifest=None, problem=problem))
    return kept
