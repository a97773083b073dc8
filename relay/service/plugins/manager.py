"""Reads, adds, configures and removes a user's plugins."""

import asyncio
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from relay.authoring.formatting import dumps
from relay.errors import ConflictError, ForbiddenError, NotFoundError, RelayError
from relay.files import read_file
from relay.loader.certificates import certificate_file, read_certificate
from relay.loader.loading import bundled_manifests, load_manifests, parse_manifest
from relay.loader.settings import configured
from relay.manifest.assistant import check_as_strangers
from relay.manifest.members import aliased
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.manifest.source import decode
from relay.names import OWNER, fold, suggestion
from relay.service.config import Config
from relay.service.host import Host
from relay.service.plugins.files import WatchedFiles
from relay.service.plugins.listed_servers import ListedServers
from relay.service.plugins.plugin_set import PluginSet, Rights, UserPlugin
from relay.service.plugins.user_values import with_values
from relay.store.plugins import StoredPlugin, StoredPlugins, StoredValues
from relay.store.users.accounts import Accounts


class PluginManager:
    def __init__(
        self,
        config: Config,
        stored: StoredPlugins,
        host: Host,
        listed: ListedServers,
        owners: "PluginManager | None",
    ) -> None:
        self._listed = listed
        self._config, self._stored, self._host, self._owners = config, stored, host, owners
        self._files: WatchedFiles | None = None
        self._added: dict[str, UserPlugin | str] = {}
        self._latest: tuple[object, PluginSet] | None = None
        self._reading = asyncio.Lock()
        self._begun = self._ended = 0
        self._read_certificate = cache(read_certificate)

    async def current(self) -> PluginSet:
        """Those who wait together share one reading, which began after they all asked."""
        needed = self._begun + 1
        async with self._reading:
            if self._latest and self._ended >= needed:
                return self._latest[1]
            self._begun += 1
            plugins, self._ended = await self._read_current(), self._begun
            return plugins

    async def check_may_add(self) -> None:
        if not (await self._rights()).own_plugins:
            raise ForbiddenError("Only the server's owner may add plugins; ask them.")

    async def add(self, text: str) -> UserPlugin:
        """Adds a manifest, or replaces an added one of its name."""
        await self.check_may_add()
        manifest = await self.parsed(text)
        if manifest.service and not manifest.assistant:
            return await self.add_bundled(manifest.name)
        return await self._save(manifest.name, text)

    async def add_bundled(self, name: str) -> UserPlugin:
        await self.check_may_add()
        shipped = list(filter((await self._rights()).may_use, bundled_manifests()))
        if name not in shipped:
            raise NotFoundError(f"No bundled plugin has that name; {suggestion(name, shipped)}")
        return await self._save(name, None)

    async def remove(self, name: str) -> None:
        plugins = await self.current()
        found = plugins.find(name)
        if not found and name not in (await self._stored.current())[0]:
            raise NotFoundError(
                f"There is no such plugin; {suggestion(name, list(plugins.by_name))}"
            )
        if found and found.kind != "configured" and (users := plugins.needing(found.name)):
            raise ConflictError(
                f"The assistant {users[0].name} needs {found.name}; remove that first."
            )
        await self._stored.remove(found.name if found else name)

    async def save(self, saved: Sequence[StoredPlugin], distrusted: Collection[str] = ()) -> None:
        if self._config.only_these:
            names = [*self._config.plugins, *(one.name for one in saved)]
            self._config = self._config.model_copy(update={"plugins": names})
        await self._stored.save(*saved, distrusted=distrusted)

    async def text_of(self, name: str) -> str:
        one = (await self.current()).get(name)
        if one.kind == "configured" and self._owners:
            return await self._owners.text_of(name)
        if one.server:  # Its file holds other servers, and secrets.
            return dumps(
                one.manifest.model_dump(
                    by_alias=True, exclude_unset=True, exclude={"commands": {"__all__": {"method"}}}
                )
            )
        if one.kind == "added":
            return (await self._stored.get(one.name)).manifest or ""
        path = one.path or bundled_manifests()[one.name]
        return decode(read_file(path, self._config.limits), str(path))

    async def configure(
        self, name: str, settings: Mapping[str, str], secrets: Mapping[str, str]
    ) -> UserPlugin:
        """An empty value removes the stored one, and one that is not given stays."""
        plugins = await self.current()
        one, stored = plugins.get(name), (await self._stored.current())[1]
        before = stored.get(one.name, StoredValues())
        # This refuses unknown names and unusable secrets, and drops empty values.
        entered = configured(one.manifest, {}, {one.name: settings}, {one.name: secrets})
        kept = {key: value for key, value in before.settings.items() if key not in settings}
        new = StoredValues(kept | dict(entered.settings))
        moved = with_values(one, new, plugins.rights)
        if not (site := moved.custody) and (entered.secrets or entered.settings):
            raise RelayError(moved.unconfigured())
        if before.unreadable and before.site == site and not secrets:
            await self._stored.set_settings(one.name, new.settings)
            return (await self.current()).get(name)
        carried = before.secrets if before.site == site else {}
        kept = {key: value for key, value in carried.items() if key not in secrets}
        await self._stored.set_values(
            one.name, StoredValues(new.settings, kept | dict(entered.secrets), site)
        )
        return (await self.current()).get(name)

    async def parsed(self, text: str) -> Manifest:
        """As a stranger's."""
        data, limits = text.encode(), self._config.limits
        manifest = await asyncio.to_thread(parse_manifest, data, "manifest", limits)
        check_as_strangers(manifest)
        return manifest

    async def draft(self, manifest: Manifest) -> Plugin:
        """The plugin that this manifest would be if it were added."""
        plugins = await self.current()
        existing = plugins.by_name.get(fold(manifest.name))
        if existing and existing.manifest == manifest:
            return existing
        await self.check_may_add()
        if (
            manifest.service
            and not manifest.assistant
            and not plugins.rights.may_use(manifest.name)
        ):
            raise ForbiddenError(f"The owner has not given you `{manifest.name}`.")
        values = (await self._stored.current())[1].get(manifest.name, StoredValues())
        given = Plugin(manifest, own=False, certificate=self._certificate(manifest, {}))
        return with_values(UserPlugin.of(given, "added"), values, plugins.rights)

    async def _read_current(self) -> PluginSet:
        rights, (versions, values) = await self._rights(), await self._stored.current()
        stamp, bases, problems = await (
            self._from_owner(self._owners) if self._owners else self._from_files(versions)
        )
        state = stamp, rights, versions, values
        if self._latest and self._latest[0] == state:
            return self._latest[1]

        self._added = {v: self._added.get(v) or await self._read(n) for n, v in versions.items()}
        for name, version in versions.items() if rights.own_plugins else ():
            if isinstance(added := self._added[version], str):
                problems.append(added)
            elif name in self._config.plugins or not self._config.only_these:
                bases.append(added)
        joined = [
            with_values(base, values.get(base.name, StoredValues()), rights)
            for base in bases
            if base.kind == "added" or rights.may_use(base.name)
        ]
        # Reversed, so that the server's plugin wins over an added one of its name.
        by_name = {fold(one.name): one for one in reversed(joined)}
        self._latest = state, PluginSet(dict(sorted(by_name.items())), problems, rights)
        return self._latest[1]

    async def _rights(self) -> Rights:
        user, policy = self._stored.user, self._config.users
        if user == OWNER or self._host.authenticates:
            return Rights(user)
        account = await Accounts(self._stored.database).get(user)
        plugins = policy.plugins if not account or account.plugins is None else account.plugins
        own = (
            policy.own_plugins
            if not account or account.own_plugins is None
            else account.own_plugins
        )
        names = None if plugins is None else frozenset(map(fold, plugins))
        return Rights(user, names, own, frozenset(map(fold, policy.shared_secrets)))

    async def _from_files(
        self, added: Mapping[str, str]
    ) -> tuple[object, list[UserPlugin], list[str]]:
        if self._files is None:
            sources = [source for source in self._config.plugins if source not in added]
            self._files = WatchedFiles(sources, self._config.limits, self._host.apps)
        files = await asyncio.to_thread(self._files.current)
        loaded = [(file, one) for file in files for one in file.loaded]
        given = [replace(self._given(one.manifest), server=one.server) for _, one in loaded]
        stamped = await self._listed.current(given)
        return (
            [*((one.path, one.stamp) for one in files), *(stamp for stamp, _ in stamped)],
            [
                UserPlugin.of(plugin, "configured", path=file.path, file_problem=file.problem)
                for (file, _), (_, plugin) in zip(loaded, stamped, strict=True)
            ],
            [one.problem for one in files if one.problem and not one.loaded],
        )

    async def _from_owner(
        self, owners: "PluginManager"
    ) -> tuple[object, list[UserPlugin], list[str]]:
        plugins = await owners.current()
        # A host's users get what the host passed, and nothing that an owner stored.
        if self._host.authenticates:
            return plugins, [one for one in plugins if one.kind == "configured"], []
        return plugins, [UserPlugin.of(one, "configured", pin=one.pin) for one in plugins], []

    async def _save(self, name: str, text: str | None) -> UserPlugin:
        existing = (await self.current()).by_name.get(fold(name))
        if existing and (existing.kind == "configured" or existing.name != name):
            raise ConflictError(
                f"`{existing.name}` is already there; give this plugin another name."
            )
        await self.save([StoredPlugin(name, text)])
        return (await self.current()).get(name)

    async def _read(self, name: str) -> UserPlugin | str:
        """Or else what is wrong with it."""
        try:
            saved = await self._stored.get(name)
            if saved.manifest is None:
                [loaded] = load_manifests([name], self._config.limits)
                return UserPlugin.of(self._given(loaded.manifest), "bundled")
            # The operator's variables never serve a stranger's manifest, whatever it calls itself.
            manifest, settings = aliased(await self.parsed(saved.manifest), name), {}
            if saved.origin and self._stored.user == OWNER:
                family = saved.origin.coordinates.rpartition(":")[0]
                settings = self._config.settings.get(family, {})
            given = configured(manifest, {}, {name: settings}, {})
            given = replace(given, own=False, certificate=self._certificate(manifest, {}))
            return UserPlugin.of(given, "added", pin=saved.origin)
        except RelayError as error:
            return f"{name}: {error}"

    def _given(self, manifest: Manifest) -> Plugin:
        given = configured(manifest, os.environ, self._config.settings, self._host.secrets)
        return replace(given, certificate=self._certificate(manifest, os.environ))

    def _certificate(self, manifest: Manifest, environ: Mapping[str, str]) -> str | None:
        """What another user adds gets none, whatever it calls itself."""
        if self._stored.user != OWNER:
            return None
        file = certificate_file(manifest, environ, self._config.certificates)
        return self._read_certificate(manifest.name, file)
