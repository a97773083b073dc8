"""Gets and renews OAuth2 tokens, and sends a plugin's requests with them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

from relay.address import origin_of
from relay.calls.request import Request
from relay.errors import RelayError
from relay.manifest.plugin import Plugin, variable
from relay.net.client import Client
from relay.net.exchange import Deadline, Failure
from relay.net.masking import Mask
from relay.net.oauth import Grant, Refusal, grant_in, token_request
from relay.net.reply import Reply


class Grants(Protocol):
    async def get(self, plugin: Plugin) -> Grant | None: ...

    async def put(self, plugin: Plugin, grant: Grant | None) -> None: ...

    def locked(self, plugin: Plugin, wait: float) -> AbstractAsyncContextManager[bool]: ...

    def how_to_sign_in(self, plugin: Plugin) -> str: ...


class MemoryGrants:
    """Enough for client credentials, whose token can be had again at any time."""

    def __init__(self) -> None:
        self._grants: dict[Plugin, Grant | None] = {}
        self._locks: dict[Plugin, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, plugin: Plugin) -> Grant | None:
        return self._grants.get(plugin)

    async def put(self, plugin: Plugin, grant: Grant | None) -> None:
        self._grants[plugin] = grant

    @asynccontextmanager
    async def locked(self, plugin: Plugin, wait: float) -> AsyncIterator[bool]:
        async with self._locks[plugin]:
            yield True

    def how_to_sign_in(self, plugin: Plugin) -> str:
        return f"supply an access token as {variable(plugin.manifest.name, 'token')}."


@dataclass(frozen=True)
class OAuthClient:
    client: Client
    grants: Grants
    mask: Mask

    async def missing(self, plugin: Plugin, request: Request) -> str | None:
        """The sign-in that a request needs, so that nobody approves one that cannot be sent."""
        if (
            plugin.manifest.sign_in_url
            and not _may_go_without(plugin)
            and _needs_grant(plugin, request)
        ):
            return None if await self.grants.get(plugin) else self._sign_in(plugin).reason
        return None

    async def send(self, plugin: Plugin, request: Request, deadline: Deadline) -> Reply | Failure:
        if not _needs_grant(plugin, request):
            return await self.client.send(plugin, request, deadline)
        rejected = None
        while True:
            grant = await self._usable(plugin, rejected, deadline)
            if isinstance(grant, Failure):
                return grant
            secrets = {"token": grant.access} if grant else {}
            reply = await self.client.send(plugin, request, deadline, secrets)
            # A 401 means that nothing was done, so a write too may go again with a new token.
            if rejected or not grant or isinstance(reply, Failure) or reply.status != 401:
                return reply
            rejected = grant

    async def redeem(self, plugin: Plugin, deadline: Deadline, **fields: str) -> None:
        """Trade the code from a sign-in for a grant."""
        grant = await self._ask(plugin, None, deadline, "authorization_code", **fields)
        if isinstance(grant, Refusal):
            raise RelayError(_no_token(plugin, grant))
        await self.grants.put(plugin, grant)

    async def _usable(
        self, plugin: Plugin, rejected: Grant | None, deadline: Deadline
    ) -> Grant | Failure | None:
        grant: Grant | Failure | None = await self.grants.get(plugin)
        if not _works(grant, rejected):
            # A refresh token may work only once, so its successor must be stored whatever happens.
            grant = await asyncio.shield(self._renewed(plugin, rejected, deadline))
        if isinstance(grant, Grant):
            self.mask.learn(plugin.manifest.name, grant.access, grant.refresh)
        return grant or (None if _may_go_without(plugin) else self._sign_in(plugin))

    async def _renewed(
        self, plugin: Plugin, rejected: Grant | None, deadline: Deadline
    ) -> Grant | Failure | None:
        async with self.grants.locked(plugin, deadline.left) as is_held:
            if not is_held:
                return Failure(_no_token(plugin, Refusal("another renewal has not ended")))
            before = await self.grants.get(plugin)
            if _works(before, rejected):
                return before  # Someone else has renewed it meanwhile.
            if not plugin.manifest.sign_in_url:
                grant = await self._ask(plugin, None, deadline, "client_credentials")
            elif before and before.refresh:
                grant = await self._ask(
                    plugin, before, deadline, "refresh_token", refresh_token=before.refresh
                )
                if isinstance(grant, Refusal) and grant.grant == "dead":
                    await self.grants.put(plugin, None)
                    return None
                if isinstance(grant, Refusal) and grant.grant == "doubtful":
                    how = self.grants.how_to_sign_in(plugin)
                    advice = f"It probably needs a sign-in again. The user can {how}"
                    return Failure(f"{_no_token(plugin, grant)} {advice}")
            else:
                return None
            if isinstance(grant, Refusal):
                return Failure(_no_token(plugin, grant))
            await self.grants.put(plugin, grant)
            return grant

    async def _ask(
        self, plugin: Plugin, before: Grant | None, deadline: Deadline, kind: str, **fields: str
    ) -> Grant | Refusal:
        now = time.time()
        reply = await self.client.send(plugin, token_request(plugin, kind, **fields), deadline, {})
        if isinstance(reply, Failure):
            return Refusal(reply.reason.rstrip("."))
        return grant_in(reply, before, now)

    def _sign_in(self, plugin: Plugin) -> Failure:
        how = self.grants.how_to_sign_in(plugin)
        if plugin.lost_grant:
            return Failure(f"{plugin.lost_grant} To sign in, the user must {how}")
        return Failure(f"{plugin.manifest.name} needs a sign-in first. The user must {how}")


def _needs_grant(plugin: Plugin, request: Request) -> bool:
    return plugin.uses_oauth and origin_of(request.url) == plugin.home


def _may_go_without(plugin: Plugin) -> bool:
    """A user who has signed in does not expect an anonymous request."""
    auth = plugin.manifest.auth
    return bool(auth and auth.optional and not plugin.lost_grant)


def _works(grant: object, rejected: Grant | None) -> bool:
    return isinstance(grant, Grant) and grant != rejected and grant.is_fresh(time.time())


def _no_token(plugin: Plugin, refusal: Refusal) -> str:
    return f"The sign-in server of {plugin.manifest.name} gave no token: {refusal.reason}."
