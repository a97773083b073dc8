"""The plugins that one user has at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from relay.errors import NotFoundError
from relay.loader.loading import bundled_manifests
from relay.manifest.assistant import AssistantManifest
from relay.manifest.members import member
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.names import OWNER, fold, suggestion
from relay.store.plugins import Pin
from relay.store.vault import Unreadable
from relay.wording import worded

PluginKind = Literal["configured", "bundled", "added"]


@dataclass(frozen=True)
class Rights:
    user: str = OWNER
    plugins: frozenset[str] | None = None
    """Which of the server's they have. None is all."""
    own_plugins: bool = True
    shared: frozenset[str] | None = None
    """The plugins whose secrets the owner lends them. None is all that a host has passed."""
    private_hosts: frozenset[str] = frozenset()
    """The private addresses that this user has allowed. Only the owner can."""

    def may_use(self, name: str) -> bool:
        return self.plugins is None or fold(name) in self.plugins

    def may_borrow(self, name: str) -> bool:
        return self.shared is None or fold(name) in self.shared


@dataclass(frozen=True, eq=False, kw_only=True)
class UserPlugin(Plugin):
    """A plugin as one user has it."""

    given: Plugin
    """The same with only what the operator or the owner supplied for it."""
    kind: PluginKind
    path: Path | None = None
    pin: Pin | None = None
    file_problem: str | None = None
    fixed: frozenset[str] = frozenset()
    """The settings and secrets that this user cannot change."""
    is_connected: bool = False
    unreadable: Unreadable | None = None
    """Set if secrets that this user stored cannot be decrypted, whether or not it needs them."""

    @property
    def problem(self) -> str | None:
        lost_grant = self.lost_grant if self.uses_oauth else None
        if self.file_problem:
            return f"{self.file_problem}\nThe last good version stays in use."
        return self.outage or self.lost_secret or lost_grant

    @property
    def has_lost_secret(self) -> bool:
        return self.unreadable is not None

    @classmethod
    def of(cls, given: Plugin, kind: PluginKind, **origin: Any) -> Self:
        return cls(given.manifest, given=given, kind=kind, **origin)


@dataclass(frozen=True, eq=False)
class PluginSet:
    """The same object for as long as nothing changes."""

    by_name: dict[str, UserPlugin]
    problems: list[str]
    rights: Rights

    def __iter__(self) -> Iterator[UserPlugin]:
        return iter(self.by_name.values())

    def get(self, name: str) -> UserPlugin:
        if found := self.find(name):
            return found
        if name in bundled_manifests() and self.rights.user == OWNER:
            flag = worded(terminal=f"give `-p {name}`, or ", page="")
            raise NotFoundError(f"`{name}` is not loaded; {flag}add it in the web chat.")
        raise NotFoundError(f"There is no such plugin; {suggestion(name, list(self.by_name))}")

    def find(self, name: str) -> UserPlugin | None:
        """By its name here, or by the coordinates that it was installed under."""
        for one in self if ":" in name else ():
            if one.pin and f"{one.pin.coordinates}:".startswith(f"{name}:"):
                return one
        return self.by_name.get(fold(name))

    @property
    def manifests(self) -> list[Manifest]:
        return [one.manifest for one in self]

    @property
    def assistants(self) -> list[AssistantManifest]:
        return [manifest for manifest in self.manifests if isinstance(manifest, AssistantManifest)]

    def needing(self, name: str) -> list[AssistantManifest]:
        manifests, it = self.manifests, self.get(name).manifest
        return [
            one
            for one in self.assistants
            if one is not it and any(member(ref, manifests) is it for ref in one.plugins)
        ]
