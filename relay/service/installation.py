"""One installation: its database, connections, models and background work, and its users."""

import asyncio
import os
from contextlib import AsyncExitStack
from typing import Self

from relay.address import AllowedHosts
from relay.backends.backend import App
from relay.backends.mcp.servers import McpServers, Network
from relay.engine import EngineOptions
from relay.files import home_folder
from relay.models.model import Model, Progress
from relay.names import OWNER
from relay.net.client import DefaultTransport
from relay.plugins.apps import app_factories
from relay.plugins.forwarding import agent_calls
from relay.service.admission import ServerAdmission
from relay.service.agents.runner import LOOK_SECONDS, AgentRunner
from relay.service.config import Config
from relay.service.host import Host
from relay.service.jobs.background import Background
from relay.service.models.catalog import Models
from relay.service.notices import Notices
from relay.service.periodic import PeriodicTasks
from relay.service.plugins.listed_servers import ListedServers
from relay.service.plugins.tool_review import NoticedChanges
from relay.service.rate_limits import RateLimits
from relay.service.removals import Removals
from relay.service.repositories import Repositories
from relay.service.routines.dispatcher import REMINDER_SECONDS, Dispatcher
from relay.service.routines.manager import RoutineManager
from relay.service.routines.webhooks import Webhooks
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.store.changes import ChangeStamps
from relay.store.db.database import Database
from relay.store.grants import StoredGrants
from relay.store.log_cache import LogCache
from relay.store.mcp.servers import AcceptedTools
from relay.store.mcp.trust import TrustedServers
from relay.store.models import StoredModels
from relay.store.retention import expire
from relay.store.routines.runs import StoredRuns
from relay.store.running_turns import RunningTurns
from relay.store.users.accounts import Accounts
from relay.store.users.approvals import Approvals
from relay.store.users.sessions import Sessions
from relay.store.vault import Vault

_RECOVER_SECONDS = 2
_EXPIRE_SECONDS = 3600


class Installation:
    def __init__(
        self,
        config: Config,
        host: Host | None = None,
        model: Model | None = None,
        progress: Progress = lambda *_: None,
    ) -> None:
        self.config, self.host, self._progress = config, host or Host(), progress
        home = home_folder(os.environ)
        self.database = database = Database(config.database or home / "relay.db", home)
        self.vault = Vault(home)
        self.accounts, self.sessions = Accounts(database), Sessions(database)
        self.approvals = Approvals(database)
        self.rate_limits = RateLimits(config.redis or os.environ.get("RELAY_REDIS_URL"))
        self.models = Models(config, model, StoredModels(database, self.vault), self._report)
        self.tool_changes = NoticedChanges()
        self._options = EngineOptions(
            servers=McpServers(self.tool_changes.notice),
            limits=config.limits,
            prompts=config.prompts,
            allow_hosts=config.allow_hosts,
            transport=self.host.transport or DefaultTransport(),
            apps={
                "routines": self._routines_app,
                **app_factories(lambda: database, self.host.apps),
            },
            agent_calls=agent_calls(lambda: database, self.host.apps),
            admission=ServerAdmission(
                config.rates.plugins, self.rate_limits, self.approvals, database
            ),
        )
        grants = StoredGrants(database, self.vault, config.public_url)
        allowed = AllowedHosts.parse(config.allow_hosts)
        self.listed_servers = ListedServers(
            self._options.servers,
            Network(self._options.transport, allowed, config.limits, grants),
            AcceptedTools(database),
            TrustedServers(home) if config.found_here else None,
        )
        self.repositories = Repositories(config, database, self._options.transport)
        self.removals = Removals(self.accounts, has_accounts=not self.host.authenticates)
        self.turns = TurnRunner(RunningTurns(database), self.removals)
        self.notices = Notices(ChangeStamps(database))
        self.background = Background(database)
        self.webhooks = Webhooks(database, self.vault, self.rate_limits, config.rates.webhook)
        self.agents = AgentRunner(self.background, self.models, self.workspace)
        self.periodic = PeriodicTasks()
        self._logs = LogCache()
        self._workspaces: dict[str, Workspace] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        async with AsyncExitStack() as closing:
            closing.callback(self.database.close)
            closing.push_async_callback(self._options.transport.aclose)
            closing.push_async_callback(self.listed_servers.aclose)
            closing.push_async_callback(self.models.aclose)
            await self.stop()

    @property
    def owner(self) -> Workspace:
        return self.workspace(OWNER)

    def workspace(self, user: str) -> Workspace:
        if user not in self._workspaces:
            owner = None if user == OWNER else self.owner
            shared = self.config, self.host, self.database, self.vault
            self._workspaces[user] = Workspace(
                user, *shared, owner, self.models, self._options, self.listed_servers, self._logs
            )
        return self._workspaces[user]

    def routines(self, user: str) -> RoutineManager:
        return RoutineManager(self.workspace(user), self.database, self.vault)

    async def start(self) -> None:
        """Begins a server's background work."""
        for job, seconds in ((self._expire, _EXPIRE_SECONDS), (self._recover, _RECOVER_SECONDS)):
            await job()
            self.periodic.every(seconds, job)
        dispatcher = Dispatcher(self.background, self.turns, self.removals, self.workspace)
        self.periodic.every(LOOK_SECONDS, self.agents.look)
        self.periodic.every(LOOK_SECONDS, dispatcher.look)
        self.periodic.every(REMINDER_SECONDS, dispatcher.look_for_reminders)
        self.periodic.every(_RECOVER_SECONDS, self.background.close_if_idle)

    async def stop(self) -> None:
        self.notices.close()
        await self.periodic.aclose()
        await asyncio.gather(self.background.aclose(), self.turns.close())

    def _routines_app(self) -> App:
        # Imported late: a web framework is slow to load.
        from relay.service.routines.plugin import create_app

        return create_app(self.database, self.routines)

    def _report(self, text: str, done: float | None) -> None:
        self.turns.report(text, done)
        self._progress(text, done)

    async def _recover(self) -> None:
        for user, key in await RunningTurns(self.database).all():
            await self.turns.recover(self.workspace(user), key)

    async def _expire(self) -> None:
        await self.repositories.hosted.prune()
        await StoredRuns(self.database).expire()
        days = self.config.retention
        await expire(
            self.database, days.conversations, days.assets or days.conversations, days.approvals
        )
