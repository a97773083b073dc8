"""A server's users, each with a workspace and running turns of their own."""

import asyncio
from dataclasses import dataclass

from relay.calls.call import OWNER
from relay.models.model import Model
from relay.service.agents.runner import LOOK_SECONDS, AgentRunner
from relay.service.periodic import PeriodicTasks
from relay.service.turns.followers import Followers
from relay.service.turns.runner import TurnRunner
from relay.service.turns.running import Heartbeat
from relay.service.workspace import Workspace
from relay.store.retention import expire

_RECOVER_SECONDS = 2
_EXPIRE_SECONDS = 3600


@dataclass(frozen=True)
class Tenant:
    workspace: Workspace
    turns: TurnRunner


class Tenants:
    def __init__(self, owner: Workspace, model: Model) -> None:
        self.owner, self.model, self.installation = owner, model, owner.installation
        self._pulse = Heartbeat(self.installation.running)
        self._watchers = Followers(self.installation.running)
        self._by_user = {OWNER: self._tenant(owner)}
        self._chores, self._agents = PeriodicTasks(), AgentRunner(owner, model)

    def __getitem__(self, user: str) -> Tenant:
        if user not in self._by_user:
            workspace = Workspace(self.owner.config, user, self.owner.host, beside=self.owner)
            self._by_user[user] = self._tenant(workspace)
        return self._by_user[user]

    def report(self, text: str, done: float | None) -> None:
        for tenant in list(self._by_user.values()):
            tenant.turns.report(text, done)

    async def open(self) -> None:
        for chore, seconds in ((self._expire, _EXPIRE_SECONDS), (self._recover, _RECOVER_SECONDS)):
            await chore()
            self._chores.every(seconds, chore)
        self._chores.every(LOOK_SECONDS, self._agents.look)

    async def close(self) -> None:
        await self._chores.aclose()
        turns = (tenant.turns.close() for tenant in self._by_user.values())
        await asyncio.gather(self._agents.aclose(), *turns)

    def _tenant(self, workspace: Workspace) -> Tenant:
        return Tenant(workspace, TurnRunner(workspace, self.model, self._pulse, self._watchers))

    async def _recover(self) -> None:
        for user, key in await self.installation.running.all():
            await self[user].turns.recover(key)

    async def _expire(self) -> None:
        await self.installation.repository.prune()
        days = self.owner.config.retention
        assets = days.assets or days.conversations
        await expire(self.installation.database, days.conversations, assets, days.approvals)
