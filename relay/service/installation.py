"""What all users of one process share."""

import os
from functools import cached_property

from relay.calls.call import OWNER
from relay.files import home_folder
from relay.net.exchange import Transport
from relay.net.transport import PooledTransport
from relay.registry.hosted import HostedRepository
from relay.service.admission import ServerAdmission
from relay.service.config import Config
from relay.service.host import Host
from relay.service.models import Models
from relay.service.plugins.manager import PluginManager
from relay.service.rate_limits import RateLimits
from relay.store.accounts import Accounts
from relay.store.approvals import Approvals
from relay.store.db.database import Database
from relay.store.plugins import StoredPlugins
from relay.store.running_turns import RunningTurns
from relay.store.sessions import Sessions
from relay.store.vault import Vault


class Installation:
    def __init__(self, config: Config, host: Host) -> None:
        self._config, self._host = config, host
        self.home = home_folder(os.environ)
        self.database = Database(config.database or self.home / "relay.db", self.home)
        self.transport: Transport = host.transport or PooledTransport()
        self.vault = Vault(self.home)
        self.accounts = Accounts(self.database)
        self.sessions = Sessions(self.database)
        self.approvals = Approvals(self.database)
        self.running = RunningTurns(self.database)
        self.counter = RateLimits(config.redis or os.environ.get("RELAY_REDIS_URL"))
        self.models = Models(config)
        self.repository = HostedRepository(self.database, config.retention.snapshots)
        self.overseer = ServerAdmission(config.rates.plugins, self.counter, self.approvals)

    def shelf_of(self, user: str) -> PluginManager:
        return self._owners_shelf if user == OWNER else self._shelf(user, self._owners_shelf)

    async def aclose(self) -> None:
        await self.models.aclose()
        await self.transport.aclose()
        self.database.close()

    @cached_property
    def _owners_shelf(self) -> PluginManager:
        return self._shelf(OWNER, None)

    def _shelf(self, user: str, owners: PluginManager | None) -> PluginManager:
        stored = StoredPlugins(self.database, user, self.vault)
        return PluginManager(self._config, stored, self._host, owners)
