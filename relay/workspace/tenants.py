"""A server's users, each with a workspace and running turns of their own."""

import asyncio
from dataclasses import dataclass

from relay.core.calls import OWNER
from relay.models.model import Model
from relay.workspace.turns import Turns
from relay.workspace.workspace import Workspace


@dataclass(frozen=True)
class Tenant:
    workspace: Workspace
    turns: Turns


class Tenants:
    def __init__(self, owner: Workspace, model: Model) -> None:
        self.owner, self.model = owner, model
        self._by_user = {OWNER: Tenant(owner, Turns(owner, model))}

    def __getitem__(self, user: str) -> Tenant:
        if user not in self._by_user:
            workspace = Workspace(self.owner.config, user, self.owner.host, beside=self.owner)
            self._by_user[user] = Tenant(workspace, Turns(workspace, self.model))
        return self._by_user[user]

    def report(self, text: str, done: float | None) -> None:
        for tenant in list(self._by_user.values()):
            tenant.turns.report(text, done)

    async def recover(self) -> None:
        for user, key in await self.owner.conversations.unfinished():
            await self[user].turns.recover(key)

    async def close(self) -> None:
        await asyncio.gather(*(tenant.turns.close() for tenant in self._by_user.values()))
