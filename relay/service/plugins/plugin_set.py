"""The plugins that one user has at one moment."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from relay.calls.call import OWNER
from relay.errors import NotFoundError
from relay.loader.loading import bundled_manifests
from relay.manifest.assistant import AssistantManifest
from relay.manifest.members import member
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.names import fold, suggestion
from relay.store.plugins import Pin

PluginKind = Literal["configured", "bundled", "added"]


@dataclass(frozen=True)
class Rights:
    user: str = OWNER
    plugins: frozenset[str] | None = None
    """Which of the server's they have. None is all."""
    own_plugins: bool = True
    shared: frozenset[str] | None = None
    """The plugins whose secrets the owner lends them. None is all that a host has passed."""

    def may_use(self, name: str) -> bool:
        return self.plugins is None or fold(name) in self.plugins

    def may_borrow(self, name: str) -> bool:
        return self.shared is None or fold(name) in self.shared


@dataclass(frozen=True)
class Offer:
    """A manifest, with what is given for it from above: by the operator, or by the owner."""

    given: Plugin
    kind: PluginKind
    path: Path | None = None
    problem: str | None = None
    origin: Pin | None = None


@dataclass(frozen=True)
class UserPlugin:
    plugin: Plugin
    offer: Offer
    fixed: frozenset[str] = field(default_factory=frozenset)
    """The settings and secrets that this user cannot change."""
    problem: str | None = None
    connected: bool = False

    @property
    def name(self) -> str:
        return self.plugin.manifest.name

    @property
    def kind(self) -> PluginKind:
        return self.offer.kind


@dataclass(frozen=True, eq=False)
class PluginSet:
    """The same object for as long as nothing changes."""

    plugins: dict[str, UserPlugin]
    problems: list[str]
    rights: Rights

    def get(self, name: str) -> UserPlugin:
        if found := self.find(name):
            return found
        if name in bundled_manifests() and self.rights.user == OWNER:
            raise NotFoundError(
                f"`{name}` is not loaded; give `-p {name}`, or add it in the web chat."
            )
        raise NotFoundError(f"There is no such plugin; {suggestion(name, list(self.plugins))}")

    def find(self, name: str) -> UserPlugin | None:
        """By its name here, or by the coordinates that it was installed under."""
        for one in self.plugins.values() if ":" in name else ():
            if one.offer.origin and f"{one.offer.origin.coordinates}:".startswith(f"{name}:"):
                return one
        return self.plugins.get(fold(name))

    @property
    def manifests(self) -> list[Manifest]:
        return [one.plugin.manifest for one in self.plugins.values()]

    @property
    def assistants(self) -> list[AssistantManifest]:
        return [manifest for manifest in self.manifests if isinstance(manifest, AssistantManifest)]

    def needing(self, name: str) -> list[AssistantManifest]:
        manifests, it = self.manifests, self.get(name).plugin.manifest
        return [
            one
            for one in self.assistants
            if one is not it and any(member(ref, manifests) is it for ref in one.plugins)
        ]
