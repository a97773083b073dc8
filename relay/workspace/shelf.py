"""Every plugin that a user has, each joined with the right settings and secrets."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from relay import loading
from relay.config import Config
from relay.core.calls import OWNER
from relay.core.errors import ConflictError, NotFoundError, RelayError
from relay.core.manifest.model import Manifest
from relay.core.manifest.source import decode
from relay.core.names import fold, suggestion
from relay.core.plugin import Plugin
from relay.store.plugins import StoredPlugins, Values
from relay.workspace.files import WatchedFiles
from relay.workspace.host import Host

Kind = Literal["configured", "bundled", "added"]


@dataclass(frozen=True)
class Shelved:
    plugin: Plugin
    kind: Kind
    fixed: frozenset[str]
    """The settings and secrets that the operator's environment or file supplies."""
    path: Path | None = None
    problem: str | None = None

    @property
    def name(self) -> str:
        return self.plugin.manifest.name


@dataclass(frozen=True, eq=False)
class Stock:
    """The same object for as long as nothing changes."""

    plugins: dict[str, Shelved]
    problems: list[str]

    def get(self, name: str) -> Shelved:
        if found := self.plugins.get(fold(name)):
            return found
        raise NotFoundError("There is no such plugin.")


class Shelf:
    def __init__(self, config: Config, stored: StoredPlugins, host: Host) -> None:
        self._config, self._stored, self._host = config, stored, host
        self._files: WatchedFiles | None = None
        self._added: dict[str, tuple[Manifest | str, bool]] = {}
        self._latest: tuple[object, Stock] | None = None
        self._reading = asyncio.Lock()

    async def stock(self) -> Stock:
        async with self._reading:
            config = self._config
            versions, values = await self._stored.versions(), await self._stored.values()
            if self._files is None:
                sources = [source for source in config.plugins if source not in versions]
                self._files = WatchedFiles(sources, config.limits, self._host.apps)
            files = await asyncio.to_thread(self._files.current)
            state = [(one.path, one.stamp) for one in files], versions, values
            if self._latest and self._latest[0] == state:
                return self._latest[1]

            shelved = [
                self._joined(one.manifest, "configured", values, one.path, one.problem)
                for one in files
                if one.manifest
            ]
            problems = [one.problem for one in files if one.problem and not one.manifest]
            self._added = {
                v: self._added.get(v) or await self._read(n) for n, v in versions.items()
            }
            for name, version in versions.items():
                manifest, bundled = self._added[version]
                if isinstance(manifest, str):
                    problems.append(manifest)
                elif name in config.plugins or not config.only_these:
                    shelved.append(
                        self._joined(manifest, "bundled" if bundled else "added", values)
                    )
            # Reversed, so that the operator's file wins over an added plugin of its name.
            by_name = {fold(one.name): one for one in reversed(shelved)}
            self._latest = state, Stock(dict(sorted(by_name.items())), problems)
            return self._latest[1]

    async def add(self, text: str) -> Shelved:
        """Adds a manifest, or replaces an added one of its name."""
        manifest = await self.parsed(text)
        if manifest.service:
            return await self.add_bundled(manifest.name)
        return await self._save(manifest.name, text)

    async def add_bundled(self, name: str) -> Shelved:
        if name not in (shipped := list(loading.bundled_manifests())):
            raise NotFoundError(f"No bundled plugin has that name; {suggestion(name, shipped)}")
        return await self._save(name, None)

    async def remove(self, name: str) -> None:
        await self._stored.remove(name)

    async def text_of(self, name: str) -> str:
        one = (await self.stock()).get(name)
        if one.kind == "added":
            return await self._stored.manifest(one.name) or ""
        path = one.path or loading.bundled_manifests()[one.name]
        return decode(loading.read_file(path, self._config.limits), str(path))

    async def configure(
        self, name: str, settings: Mapping[str, str], secrets: Mapping[str, str]
    ) -> Shelved:
        """An empty value removes the stored one, and one that is not given stays."""
        one = (await self.stock()).get(name)
        manifest, before = (
            one.plugin.manifest,
            (await self._stored.values()).get(one.name, Values()),
        )
        # This refuses unknown names and unusable secrets, and drops empty values.
        entered = loading.configured(manifest, {}, {one.name: settings}, {one.name: secrets})
        kept = {key: value for key, value in before.settings.items() if key not in settings}
        new = Values(kept | dict(entered.settings))
        moved = self._joined(manifest, one.kind, {one.name: new}).plugin
        if not (site := moved.site) and (entered.secrets or entered.settings):
            raise RelayError(moved.unconfigured())
        carried = before.secrets if before.site == site else {}
        kept = {key: value for key, value in carried.items() if key not in secrets}
        await self._stored.set_values(
            one.name, Values(new.settings, kept | dict(entered.secrets), site)
        )
        return (await self.stock()).get(name)

    async def parsed(self, text: str) -> Manifest:
        limits = self._config.limits
        return await asyncio.to_thread(loading.parse_manifest, text.encode(), "manifest", limits)

    async def draft(self, manifest: Manifest) -> Plugin:
        """The plugin that this manifest would be if it were added."""
        existing = (await self.stock()).plugins.get(fold(manifest.name))
        if existing and existing.plugin.manifest == manifest:
            return existing.plugin
        return self._joined(manifest, "added", await self._stored.values()).plugin

    async def _save(self, name: str, text: str | None) -> Shelved:
        existing = (await self.stock()).plugins.get(fold(name))
        if existing and (existing.kind == "configured" or existing.name != name):
            raise ConflictError(
                f"`{existing.name}` is already there; give this plugin another name."
            )
        if self._config.only_these:
            self._config = self._config.model_copy(
                update={"plugins": [*self._config.plugins, name]}
            )
        await self._stored.save(name, text)
        return (await self.stock()).get(name)

    async def _read(self, name: str) -> tuple[Manifest | str, bool]:
        """The manifest or what is wrong with it, and whether it is a bundled one."""
        text = await self._stored.manifest(name)
        try:
            if text is None:
                return loading.load_manifests([name], self._config.limits)[0].manifest, True
            return await self.parsed(text), False
        except RelayError as error:
            return f"{name}: {error}", False

    def _joined(
        self,
        manifest: Manifest,
        kind: Kind,
        stored: Mapping[str, Values],
        path: Path | None = None,
        problem: str | None = None,
    ) -> Shelved:
        own, values = kind != "added", stored.get(manifest.name, Values())
        # The operator's variables never serve a pasted manifest, whatever it calls itself.
        given = (
            loading.configured(manifest, os.environ, self._config.settings, self._host.secrets)
            if own
            else Plugin(manifest)
        )
        plugin = Plugin(manifest, {**values.settings, **given.settings}, own=own)
        if not own and values.site not in (None, plugin.site):
            plugin = Plugin(manifest, own=own)  # Nor do settings follow a manifest that has moved.
        # A secret stays with the origin that it was given for, wherever a setting now points.
        fixed = given.secrets if plugin.site == given.site else {}
        names = manifest.auth.secret_names if manifest.auth else ()
        entered = {
            k: v for k, v in values.secrets.items() if k in names and values.site == plugin.site
        }
        if values.unreadable:
            problem = problem or "Its stored secret was encrypted with another key; enter it again."
        # Only the owner's word opens a private address.
        vouches = self._stored.user == OWNER or (own and plugin.site == given.site)
        plugin = replace(plugin, secrets=fixed or entered, vouches=vouches)
        return Shelved(plugin, kind, frozenset({*given.settings, *fixed}), path, problem)
