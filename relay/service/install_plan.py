"""Works out what an installation would do, so that a person can see it before it is done."""

import re
from dataclasses import dataclass, field, replace
from itertools import count

from relay.errors import ConflictError, NotFoundError, RelayError
from relay.loader.loading import bundled_manifests, load_manifests
from relay.manifest.assistant import DEFAULT_NAME, AssistantManifest
from relay.manifest.coordinates import Coordinates
from relay.manifest.members import aliased, coordinates_of, member, reached
from relay.manifest.model import RESERVED_NAMES, Manifest
from relay.manifest.source import decode
from relay.names import fold
from relay.registry.changes import summary, widening, writes_through
from relay.registry.index import Publication, Repository, digest, resolve
from relay.service.plugins.plugin_set import PluginSet, UserPlugin
from relay.service.workspace import Workspace
from relay.store.plugins import Pin, StoredPlugin
from relay.text import clipped
from relay.wording import worded

_MOST_STEPS = 200


@dataclass(frozen=True)
class InstallStep:
    saved: StoredPlugin
    manifest: Manifest
    replaces: str | None = None
    widens: list[str] = field(default_factory=list)
    """If there is anything here, secrets and permissions are dropped."""


@dataclass
class InstallPlan:
    workspace: Workspace
    before: PluginSet
    steps: dict[str, InstallStep] = field(default_factory=dict)
    _listings: dict[str, list[Publication]] = field(default_factory=dict)

    @classmethod
    async def begin(cls, workspace: Workspace) -> "InstallPlan":
        await workspace.plugins.check_may_add()
        return cls(workspace, await workspace.plugins.current())

    @property
    def digest(self) -> str:
        """What was shown is what is done."""
        shown = [(s.saved.name, s.saved.origin, s.replaces, s.widens) for s in self.steps.values()]
        return digest(repr(shown).encode())

    async def add(
        self,
        repository: Repository,
        wanted: Coordinates,
        alias: str | None = None,
        sha256: str | None = None,
    ) -> None:
        listing = await self.find(repository, wanted)
        if sha256 not in (None, listing.sha256):
            raise RelayError(f"{listing.coordinates} is not the file that the lock pins.")
        kin = [one for one in self.before if _is_kin(one, listing.at)]
        for origin in (one.pin for one in kin if one.pin):
            is_same = listing.at.accepts(Coordinates.parse(origin.coordinates))
            if is_same and origin.sha256 != listing.sha256 and not listing.at.is_snapshot:
                raise RelayError(
                    f"The release {listing.coordinates} differs from the one that is installed; "
                    "the repository was altered."
                )
        name = alias or (kin[0].name if kin else listing.at.name)
        before = self._place(name, listing.at)
        had = before.pin if before else None
        if had and (had.coordinates, had.sha256) == (listing.coordinates, listing.sha256):
            return
        data = await repository.fetch(listing.path)
        if digest(data) != listing.sha256:
            raise RelayError(f"{listing.coordinates} does not match its digest, so it was altered.")
        text = decode(data, listing.coordinates)
        manifest = await self.workspace.plugins.parsed(text)
        if str(coordinates_of(manifest)) != listing.coordinates:
            raise RelayError(f"The file of {listing.coordinates} says that it is something else.")
        name = before.name if before else name
        self.steps[fold(name)] = InstallStep(
            StoredPlugin(name, text, Pin(listing.coordinates, repository.address, listing.sha256)),
            aliased(manifest, name),
            had.coordinates if had else None,
            list(widening(before.manifest, manifest)) if before else [],
        )

    async def add_upgrade(self, repository: Repository, installed: Coordinates, name: str) -> None:
        """The highest release. A snapshot above every release is fetched again instead."""
        try:
            best = (await self.find(repository, replace(installed, version=None))).at
        except NotFoundError:
            best = installed
        await self.add(repository, max(best, installed, key=lambda at: at.order), name)
        await self.complete(repository)

    def add_bundled(self, name: str) -> None:
        if name not in bundled_manifests() or not self.before.rights.may_use(name):
            raise RelayError(
                f"`{clipped(name)}` is needed, and is not a bundled plugin that you may use."
            )
        if not member(name, self._after()):
            [loaded] = load_manifests([name], self.workspace.config.limits)
            self.steps[name] = InstallStep(StoredPlugin(name, None), loaded.manifest)

    async def find(self, repository: Repository, wanted: Coordinates) -> Publication:
        if repository.address not in self._listings:
            self._listings[repository.address] = await repository.listings()
        return resolve(wanted, self._listings[repository.address], repository.address)

    async def complete(self, repository: Repository) -> None:
        """Adds what the new assistants need, from the same repository."""
        while missing := next(iter(self._missing(new=True)), None):
            if len(self.steps) > _MOST_STEPS:
                raise RelayError(f"This would install more than {_MOST_STEPS} plugins.")
            if ":" in (reference := missing[1]):
                wanted = Coordinates.parse(reference)
                await self.add(repository, wanted, self._alias_for(wanted))
            else:
                self.add_bundled(reference)

    def check(self) -> None:
        for assistant, reference in self._missing(new=True):
            raise RelayError(f"The assistant {assistant} needs {reference}, which is not included.")
        for assistant, reference in self._missing(new=False):
            if member(reference, self.before.manifests):
                raise ConflictError(
                    f"The assistant {assistant} needs {reference}. "
                    "Upgrade that assistant, or install the other version under an alias."
                )

    async def apply(self) -> None:
        self.check()
        steps = self.steps.values()
        # A newcomer inherits nothing from whatever had its name before.
        distrusted = [
            s.saved.name for s in steps if s.widens or (s.saved.origin and not s.replaces)
        ]
        await self.workspace.plugins.save([step.saved for step in steps], distrusted)

    def summary_of(self, step: InstallStep) -> list[str]:
        lines = summary(step.manifest)
        if isinstance(step.manifest, AssistantManifest):
            lines += writes_through(reached(step.manifest, self._after()))
        return lines

    def _after(self) -> list[Manifest]:
        kept = (one.manifest for k, one in self.before.by_name.items() if k not in self.steps)
        return [*kept, *(step.manifest for step in self.steps.values())]

    def _missing(self, *, new: bool) -> list[tuple[str, str]]:
        after = self._after()
        return [
            (one.name, reference)
            for one in after
            if isinstance(one, AssistantManifest) and (fold(one.name) in self.steps) == new
            for reference in one.plugins
            if not member(reference, after)
        ]

    def _alias_for(self, wanted: Coordinates) -> str:
        """The place of its other version, unless another assistant needs that one."""
        for key, one in self.before.by_name.items():
            if _is_kin(one, wanted) and key not in self.steps:
                others = (
                    a for a in self.before.needing(one.name) if fold(a.name) not in self.steps
                )
                is_wanted = any(
                    member(reference, [one.manifest])
                    for step in self.steps.values()
                    for reference in getattr(step.manifest, "plugins", ())
                )
                if not any(others) and not is_wanted:
                    return one.name
        taken = {*self.before.by_name, *self.steps, *bundled_manifests()}
        names = (f"{wanted.name}-{n}" if n > 1 else wanted.name for n in count(1))
        return next(name for name in names if fold(name) not in taken)

    def _place(self, name: str, at: Coordinates) -> UserPlugin | None:
        """The version that it would replace."""
        is_name = re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name) and len(name) <= 128
        if not is_name or fold(name) in (*RESERVED_NAMES, DEFAULT_NAME):
            raise RelayError(f"`{clipped(name)}` cannot be an alias; use letters, digits and `-`.")
        before = self.before.by_name.get(fold(name))
        # A bundled name stays free, or `-p tasks` and assistants would get a stranger's plugin.
        if fold(name) in bundled_manifests() or (before and not _is_kin(before, at)):
            other = worded(terminal="an alias (--as NAME)", page="another name here")
            raise ConflictError(f"The name `{name}` is taken; give {at} {other}.")
        return before


def _is_kin(one: UserPlugin, at: Coordinates) -> bool:
    origin = one.pin if one.kind == "added" else None
    return origin is not None and Coordinates.parse(origin.coordinates).family == at.family
