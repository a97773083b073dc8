"""Reads, adds, configures and removes a user's plugins."""

import asyncio
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from relay.address import private_authority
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
from relay.service.plugins.draft import Draft, obstacle
from relay.service.plugins.files import WatchedFiles
from relay.service.plugins.listed_servers import ListedServers
from relay.service.plugins.plugin_set import PluginSet, Rights, UserPlugin
from relay.service.plugins.user_values import with_entered, with_values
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

    async def add(self, text: str, edits: str = "", accept: str = "") -> UserPlugin:
        """Adds a manifest, in place of the plugin that it `edits` or an added one of its name."""
        await self.check_may_add()
        draft = await self.placed(text, edits)
        name, before = draft.manifest.name, draft.replaces
        if accept and accept != draft.digest:
            raise ConflictError(f"`{name}` has changed since your review; review it again.")
        if draft.manifest.service and not draft.manifest.assistant:
            return await self.add_bundled(name)
        if before and draft.is_rename:
            if reason := obstacle(draft, await self.current()):
                raise ConflictError(reason)
            await self._stored.rename(before.name, StoredPlugin(name, text))
            self._include([name])
            return (await self.current()).get(name)
        if before and before.kind != "configured" and text == draft.replaced_text:
            return before  # It stays installed or bundled.
        return await self._save(name, text)

    async def add_bundled(self, name: str) -> UserPlugin:
        await self.check_may_add()
        shipped = list(filter((await self._rights()).may_use, bundled_manifests()))
        if name not in shipped:
            raise NotFoundError(f"No bundled plugin has that name; {suggestion(name, shipped)}")
        return await self._save(name, None)

    async def remove(self, name: str, *, frees_chats: bool = False) -> None:
        """With `frees_chats`, an assistant's chats go on without it."""
        plugins = await self.current()
        found = plugins.find(name)
        if not found and name not in (await self._stored.current()).versions:
            raise NotFoundError(
                f"There is no such plugin; {suggestion(name, list(plugins.by_name))}"
            )
        if found and found.kind != "configured" and (users := plugins.needing(found.name)):
            raise ConflictError(
                f"The assistant {users[0].name} needs {found.name}; remove that first."
            )
        await self._stored.remove(found.name if found else name, frees_chats=frees_chats)

    async def count_chats(self, assistant: str) -> int:
        return await self._stored.count_chats((await self.current()).get(assistant).name)

    async def set_private_host(self, address: str, *, is_allowed: bool) -> None:
        if self._stored.user != OWNER:
            raise ForbiddenError("Only the server's owner may allow a private address.")
        await self._stored.set_private_host(private_authority(address), is_allowed=is_allowed)

    async def save(self, saved: Sequence[StoredPlugin], distrusted: Collection[str] = ()) -> None:
        self._include([one.name for one in saved])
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
        self,
        name: str,
        settings: Mapping[str, str],
        secrets: Mapping[str, str],
        *,
        keeps_secrets: bool = False,
    ) -> UserPlugin:
        """An empty value removes the stored one, and one that is not given stays.

        Another address drops the secrets. With `keeps_secrets`, it is refused instead.
        """
        plugins = await self.current()
        one = plugins.get(name)
        before = (await self._stored.current()).values.get(one.name, StoredValues())
        after = with_entered(one, before, settings, secrets, plugins.rights)
        is_moved = before.site != after.site
        is_lost = before.secrets.keys() - secrets.keys() or (before.unreadable and not secrets)
        if keeps_secrets and is_moved and is_lost:
            raise ConflictError(
                f"The saved secret of {one.name} is for {before.site}, and cannot move to "
                f"{after.site or 'another address'}. Saving this would delete the secret."
            )
        if before.unreadable and not is_moved and not secrets:
            await self._stored.set_settings(one.name, after.settings)
        else:
            await self._stored.set_values(one.name, after)
        return (await self.current()).get(name)

    async def parsed(self, text: str) -> Manifest:
        """As a stranger's."""
        data, limits = text.encode(), self._config.limits
        manifest = await asyncio.to_thread(parse_manifest, data, "manifest", limits)
        check_as_strangers(manifest)
        return manifest

    async def placed(self, text: str, edits: str = "") -> Draft:
        """Works out which plugin the manifest would replace, and under which name."""
        plugins, manifest = await self.current(), await self.parsed(text)
        before = plugins.by_name.get(fold(edits))
        if before and manifest.name == before.manifest.published_name:
            manifest = aliased(manifest, before.name)
        if not before or before.kind == "configured" or manifest.service:
            before = plugins.by_name.get(fold(manifest.name))
        if not before or before.kind == "configured":
            return Draft(manifest, before, "", is_rename=False)
        is_rename = fold(edits) == fold(before.name) and before.name != manifest.name
        return Draft(manifest, before, await self.text_of(before.name), is_rename)

    async def tried(
        self, draft: Draft, settings: Mapping[str, str], secrets: Mapping[str, str]
    ) -> UserPlugin:
        """The plugin that the draft would be if it were saved, and given these values."""
        plugins, manifest, before = await self.current(), draft.manifest, draft.replaces
        name = before.name if before and draft.is_rename else manifest.name
        values = (await self._stored.current()).values.get(name, StoredValues())
        if before and before.manifest == manifest:
            base = before
        else:
            await self.check_may_add()
            is_service = manifest.service and not manifest.assistant
            if is_service and not plugins.rights.may_use(manifest.name):
                raise ForbiddenError(f"The owner has not given you `{manifest.name}`.")
            given = Plugin(manifest, own=False, certificate=self._certificate(manifest, {}))
            base = UserPlugin.of(given, "added")
        if settings or secrets:
            values = with_entered(base, values, settings, secrets, plugins.rights)
        return with_values(base, values, plugins.rights)

    def _include(self, names: Sequence[str]) -> None:
        if self._config.only_these:
            plugins = [*self._config.plugins, *names]
            self._config = self._config.model_copy(update={"plugins": plugins})

    async def _read_current(self) -> PluginSet:
        stored = await self._stored.current()
        rights = replace(await self._rights(), private_hosts=stored.private_hosts)
        versions, values = stored.versions, stored.values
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
