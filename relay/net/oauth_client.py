"""Gets and renews OAuth2 tokens, and sends a plugin's requests with them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from relay.address import origin_of
from relay.calls.request import Request
from relay.errors import RelayError
from relay.manifest.plugin import Plugin, value_name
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
        return f"supply an access token as {value_name(plugin.name, 'token')}."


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
            return None if await self.grants.get(plugin) else self.sign_in_needed(plugin).reason
        return None

    async def send(self, plugin: Plugin, request: Request, deadline: Deadline) -> Reply | Failure:
        if not _needs_grant(plugin, request):
            return await self.client.send(plugin, request, deadline)
        rejected = None
        while True:
            grant = await self.usable(plugin, rejected, deadline)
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

    async def want(self, plugin: Plugin, scopes: Iterable[str], deadline: Deadline) -> None:
        """Notes scopes that the next sign-in is to ask for, in whichever process it happens."""
        async with self.grants.locked(plugin, deadline.left) as is_held:
            if is_held and (grant := await self.grants.get(plugin)) and grant.issuer:
                wanted = list(dict.fromkeys([*grant.issuer.scopes, *scopes]))
                issuer = replace(grant.issuer, scopes=wanted)
                await self.grants.put(plugin, replace(grant, issuer=issuer))

    async def usable(
        self, plugin: Plugin, rejected: Grant | None, deadline: Deadline
    ) -> Grant | Failure | None:
        """A grant other than `rejected`, renewed if need be. None if it may go without."""
        grant: Grant | Failure | None = await self.grants.get(plugin)
        if (grant or not plugin.manifest.signs_in) and not _works(grant, rejected):
            # A refresh token may work only once, so its successor must be stored whatever happens.
            grant = await asyncio.shield(self._renewed(plugin, rejected, deadline))
        if isinstance(grant, Grant):
            registered = grant.issuer.client_secret if grant.issuer else None
            self.mask.learn(plugin.manifest.name, grant.access, grant.refresh, registered)
        return grant or (None if _may_go_without(plugin) else self.sign_in_needed(plugin))

    async def _renewed(
        self, plugin: Plugin, rejected: Grant | None, deadline: Deadline
    ) -> Grant | Failure | None:
        async with self.grants.locked(plugin, deadline.left) as is_held:
            if not is_held:
                return Failure(_no_token(plugin, Refusal("another renewal has not ended")))
            before = await self.grants.get(plugin)
            if _works(before, rejected):
                return before  # Someone else has renewed it meanwhile.
            if not plugin.manifest.signs_in:
                grant = await self._ask(plugin, None, deadline, "client_credentials")
            elif before and before.refresh:
                grant = await self._ask(
                    plugin, before, deadline, "refresh_token", refresh_token=before.refresh
                )
                if isinstance(grant, Refusal) and _is_dead(plugin, grant):
                    await self.grants.put(plugin, None)
                    return None
                if isinstance(grant, Refusal) and grant.grant == "doubtful":
                    how = self.grants.how_to_sign_in(plugin)
                    advice = f"It probably needs a sign-in again. The user can {how}"
                    return Failure(f"{_no_token(plugin, grant)} {advice}")
            else:
                if before:
                    await self.grants.put(plugin, None)  # It has ended, and cannot be renewed.
                return None
            if isinstance(grant, Refusal):
                return Failure(_no_token(plugin, grant))
            await self.grants.put(plugin, grant)
            return grant

    async def _ask(
        self, plugin: Plugin, before: Grant | None, deadline: Deadline, kind: str, **fields: str
    ) -> Grant | Refusal:
        now = time.time()
        request = token_request(plugin, before.issuer if before else None, kind, **fields)
        reply = await self.client.send(plugin, request, deadline, {})
        if isinstance(reply, Failure):
            return Refusal(reply.reason.rstrip("."))
        return grant_in(reply, before, now)

    def sign_in_needed(self, plugin: Plugin) -> Failure:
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


def _is_dead(plugin: Plugin, refusal: Refusal) -> bool:
    """A client that Relay registered may expire, and a new sign-in registers another."""
    is_forgotten = refusal.code == "invalid_client" and "client_id" not in plugin.secrets
    return refusal.grant == "dead" or is_forgotten


def _works(grant: object, rejected: Grant | None) -> bool:
    return isinstance(grant, Grant) and grant != rejected and grant.is_fresh(time.time())


def _no_token(plugin: Plugin, refusal: Refusal) -> str:
    return f"The sign-in server of {plugin.manifest.name} gave no token: {refusal.reason}."
