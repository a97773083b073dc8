"""All that one user has, for the terminal and the server alike."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from relay.assistant.assistant import Assistant
from relay.backends.http.sessions import PluginSessions
from relay.engine import Engine, EngineOptions
from relay.errors import RelayError
from relay.manifest.assistant import DEFAULT_NAME, AssistantManifest
from relay.manifest.plugin import Plugin
from relay.memory import Memory
from relay.models.model import name_of
from relay.names import OWNER
from relay.net.oauth_client import MemoryGrants
from relay.relay import Relay
from relay.service.config import Config
from relay.service.host import Host
from relay.service.models.catalog import Models
from relay.service.models.manager import ModelManager
from relay.service.plugins.listed_servers import ListedServers
from relay.service.plugins.manager import PluginManager
from relay.service.plugins.plugin_set import PluginSet
from relay.service.plugins.tool_review import ToolReviewer
from relay.service.ticketed_calls import TicketedCalls
from relay.store.assets import StoredAssets
from relay.store.conversations import Conversations
from relay.store.db.database import Database
from relay.store.exchanges import Exchanges
from relay.store.grants import StoredGrants
from relay.store.log_cache import LogCache
from relay.store.models import StoredModels
from relay.store.plugins import StoredPlugins
from relay.store.tickets import Tickets
from relay.store.users.permissions import Permissions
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
        listed: ListedServers,
        logs: LogCache,
    ) -> None:
        self.user, self.config, self.host, self._vault = user, config, host, vault
        stored = StoredPlugins(database, user, vault)
        self.plugins: PluginManager = PluginManager(
            config, stored, host, listed, owner.plugins if owner else None
        )
        self.assets = StoredAssets(database)
        self.conversations = Conversations(database, user, logs)
        self.exchanges = Exchanges(database, user)
        self.memory = Memory(database, user)
        self.permissions = Permissions(database, user)
        self.tickets = Tickets(database, user)
        self.grants = StoredGrants(database, vault, config.public_url)
        self.listed, self.network = listed, replace(listed.network, grants=self.grants)
        self.tool_reviewer = ToolReviewer(user, self.plugins, listed, self.network)
        self.models = models
        self.model_manager = ModelManager(user, config, models, StoredModels(database, vault))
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

    async def draft_relay(
        self, text: str, edits: str, settings: Mapping[str, str], secrets: Mapping[str, str]
    ) -> Relay:
        """A draft may reach what the operator already lets the plugin of its name reach."""
        draft = await self.plugins.placed(text, edits)
        plugin, known = await self.plugins.tried(draft, settings, secrets), draft.replaces
        is_reached = known and known.site and not known.server and known.vouched_for(known.home)
        if self.user == OWNER and known and is_reached:
            plugin = replace(plugin, private_hosts=plugin.private_hosts | {known.home.authority})
        if secrets:
            # A token or session that they open must not take the place of the saved plugin's.
            return self.relay_of(plugin, grants=MemoryGrants(), sessions=PluginSessions())
        return self.relay_of(plugin)

    def ticketed(self, relay: Relay, *, takes_questions: bool = False) -> TicketedCalls:
        return TicketedCalls(relay, self.tickets, self._vault, self.host.approve, takes_questions)

    async def assistant(
        self,
        name: str | None = None,
        plugins_off: Iterable[str] = (),
        *,
        model: str | None = None,
        instructions: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Assistant:
        picked = await self.models.picked(model)
        usual = Assistant(
            picked,
            await self.relay(plugins_off),
            instructions="\n\n".join(filter(None, (self.config.instructions, *instructions))),
            calls=self.models.calls_for(picked),
            options=options,
            model_for=self.models.for_assistant,
        )
        return usual if name in (None, DEFAULT_NAME) else usual.named(name or "")

    async def pick_model(self, conversation: str, name: str) -> None:
        """A turn that is running keeps its model until it ends or pauses."""
        await self.models.picked(name)
        await self.conversations.update(conversation, model=name)

    async def models_of_assistants(self) -> dict[str, str]:
        """By assistant, the models that take the place of a conversation's."""
        found = {}
        for plugin in await self.plugins.current():
            if isinstance(wish := plugin.manifest, AssistantManifest) and wish.model:
                try:
                    if model := self.models.for_assistant(plugin):
                        found[wish.name] = name_of(model) or wish.model
                except RelayError:
                    found[wish.name] = wish.model  # A turn will say what is wrong with it.
        return found
