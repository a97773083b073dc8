"""All that one user has, for the terminal and the server alike."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from relay.assistant.assistant import Assistant
from relay.engine import Engine, EngineOptions
from relay.manifest.assistant import DEFAULT_NAME
from relay.manifest.plugin import Plugin
from relay.memory import Memory
from relay.names import OWNER, fold
from relay.relay import Relay
from relay.service.config import Config
from relay.service.host import Host
from relay.service.models import Models
from relay.service.plugins.manager import PluginManager
from relay.service.plugins.plugin_set import PluginSet
from relay.service.ticketed_calls import TicketedCalls
from relay.store.assets import StoredAssets
from relay.store.conversations import Conversations
from relay.store.db.database import Database
from relay.store.exchanges import Exchanges
from relay.store.grants import StoredGrants
from relay.store.permissions import Permissions
from relay.store.plugins import StoredPlugins
from relay.store.tickets import Tickets
from relay.store.vault import Vault

_MOST_RELAYS = 16


class Workspace:
    def __init__(
        self,
        user: str,
        config: Config,
        host: Host,
        database: Database,
        vault: Vault,
        owner: "Workspace | None",
        models: Models,
        options: EngineOptions,
    ) -> None:
        self.user, self.config, self.host = user, config, host
        stored = StoredPlugins(database, user, vault)
        self.plugins: PluginManager = PluginManager(
            config, stored, host, owner.plugins if owner else None
        )
        self.assets = StoredAssets(database)
        self.conversations = Conversations(database, user)
        self.exchanges = Exchanges(database, user)
        self.memory = Memory(database, user)
        self.permissions = Permissions(database, user)
        self.tickets = Tickets(database, user)
        self.grants = StoredGrants(database, vault, config.public_url)
        self._models = models
        self._options = replace(options, assets=self.assets, grants=self.grants)
        self._relays: dict[tuple[PluginSet, frozenset[str]], Relay] = {}

    async def relay(self, plugins_off: Iterable[str] = ()) -> Relay:
        """With the plugins as they are now. The installation closes it, not the caller."""
        key = plugins, off = await self.plugins.current(), frozenset(plugins_off)
        if key not in self._relays:
            current = [pair for pair in self._relays.items() if pair[0][0] is plugins]
            self._relays = dict(current[-_MOST_RELAYS:])
            self._relays[key] = Relay(Engine(list(plugins), self._options, off=off))
        return self._relays[key]

    def relay_of(self, plugin: Plugin, **changed_options: Any) -> Relay:
        return Relay(Engine([plugin], replace(self._options, **changed_options)))

    async def draft_relay(self, text: str) -> Relay:
        """A draft may reach what the operator already lets the plugin of its name reach."""
        plugin = await self.plugins.draft(await self.plugins.parsed(text))
        known = (await self.plugins.current()).by_name.get(fold(plugin.manifest.name))
        hosts = list(self.config.allow_hosts)
        if self.user == OWNER and known and known.site and known.vouched_for(known.home):
            hosts.append(known.home.authority)
        return self.relay_of(plugin, allow_hosts=hosts)

    def ticketed(self, relay: Relay) -> TicketedCalls:
        return TicketedCalls(relay, self.tickets, self.host.approve)

    async def assistant(
        self,
        name: str | None = None,
        plugins_off: Iterable[str] = (),
        *,
        instructions: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Assistant:
        usual = Assistant(
            self._models.usual,
            await self.relay(plugins_off),
            instructions="\n\n".join(filter(None, (self.config.instructions, *instructions))),
            calls=self.config.calls,
            options=options,
            model_for=self._models.for_assistant,
        )
        return usual if name in (None, DEFAULT_NAME) else usual.named(name or "")
