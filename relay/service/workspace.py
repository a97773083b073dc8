"""All that one user has, for the terminal and the server alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from relay.assets import AssetStore
from relay.assistant.assistant import Assistant
from relay.calls.call import OWNER
from relay.limits import Limits
from relay.manifest.assistant import DEFAULT_NAME
from relay.manifest.plugin import Plugin
from relay.memory import Memory
from relay.models.model import Model
from relay.names import fold
from relay.prompt.templates import template_loader
from relay.relay import Relay
from relay.service.config import Config
from relay.service.host import Host
from relay.service.installation import Installation
from relay.service.plugins.plugin_set import PluginSet
from relay.service.ticketed_calls import TicketedCalls
from relay.store.assets import StoredAssets
from relay.store.conversations import Conversations
from relay.store.exchanges import Exchanges
from relay.store.grants import StoredGrants
from relay.store.permissions import Permissions
from relay.store.tickets import Tickets

_MOST_RELAYS = 16


class Workspace:
    def __init__(
        self,
        config: Config,
        user: str = OWNER,
        host: Host | None = None,
        beside: "Workspace | None" = None,
    ) -> None:
        """One that is opened `beside` another shares its database and connections."""
        self.config, self.user, self.host = config, user, host or Host()
        self.installation: Installation = (
            beside.installation if beside else Installation(config, self.host)
        )
        database = self.installation.database
        self.exchanges = Exchanges(database, user)
        self.conversations = Conversations(database, user)
        self.permissions = Permissions(database, user)
        self.tickets = Tickets(database, user)
        self.assets = StoredAssets(database)
        self.memory = Memory(database, user)
        self.grants = StoredGrants(database, self.installation.vault, config.public_url)
        self.shelf = self.installation.shelf_of(user)
        self._relays: dict[tuple[PluginSet, frozenset[str]], Relay] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.installation.aclose()

    async def relay(self, plugins_off: Iterable[str] = ()) -> Relay:
        """With the plugins as they are now. It is the workspace's to close, not the caller's."""
        key = stock, off = await self.shelf.stock(), frozenset(plugins_off)
        if key not in self._relays:
            current = [pair for pair in self._relays.items() if pair[0][0] is stock]
            self._relays = dict(current[-_MOST_RELAYS:])
            self._relays[key] = self.relay_of([s.plugin for s in stock.plugins.values()], off=off)
        return self._relays[key]

    def relay_of(
        self,
        plugins: Sequence[Plugin],
        allow_hosts: Iterable[str] = (),
        off: Collection[str] = (),
        limits: Limits | None = None,
        assets: AssetStore | None = None,
    ) -> Relay:
        return Relay(
            plugins,
            limits=limits or self.config.limits,
            templates=template_loader(self.config.prompts),
            allow_hosts=[*self.config.allow_hosts, *allow_hosts],
            transport=self.installation.transport,
            assets=assets or self.assets,
            apps=self.host.apps,
            database=self.installation.database,
            grants=self.grants,
            oversight=self.installation.overseer,
            off=off,
        )

    async def draft_relay(self, text: str) -> Relay:
        """A draft may reach what the operator already lets the plugin of its name reach."""
        plugin = await self.shelf.draft(await self.shelf.parsed(text))
        known = (await self.shelf.stock()).plugins.get(fold(plugin.manifest.name))
        if (
            self.user == OWNER
            and known
            and known.plugin.site
            and known.plugin.vouched_for(known.plugin.home)
        ):
            return self.relay_of([plugin], [known.plugin.home.authority])
        return self.relay_of([plugin])

    def confirming(self, relay: Relay) -> TicketedCalls:
        return TicketedCalls(relay, self.tickets, self.host.approve)

    async def assistant(
        self,
        model: Model,
        plugins_off: Iterable[str] = (),
        name: str | None = None,
        *,
        instructions: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Assistant:
        relay, config = await self.relay(plugins_off), self.config
        text = "\n\n".join(filter(None, (config.instructions, *instructions)))
        model_for = partial(self.installation.models.for_assistant, model)
        usual = Assistant(
            model,
            relay,
            instructions=text,
            calls=config.calls,
            options=options,
            model_for=model_for,
        )
        return usual if name in (None, DEFAULT_NAME) else usual.named(name or "")
