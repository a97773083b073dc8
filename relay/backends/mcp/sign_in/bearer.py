"""Sends a user's OAuth2 token with each request to an MCP server."""

from collections.abc import AsyncGenerator

import httpx2
from mcp.client.oauth import Challenge

from relay.backends.mcp.guarded_http import DELIVERY, Delivery, GuardedHttp
from relay.net.client import Client
from relay.net.exchange import Deadline, Failure
from relay.net.masking import Mask
from relay.net.oauth import Grant
from relay.net.oauth_client import OAuthClient
from relay.text import clipped


class Bearer(httpx2.Auth):
    """The grant is read for each request, since another process may renew or withdraw it."""

    def __init__(self, http: GuardedHttp, mask: Mask) -> None:
        network = http.network
        client = Client(network.transport, network.allowed, network.limits, mask)
        self._oauth = OAuthClient(client, network.grants, mask)
        self._plugin, self._seconds = http.plugin, network.limits.timeout

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        delivery, plugin = DELIVERY.get() or Delivery(), self._plugin
        delivery.denial = None
        grant = await self._oauth.usable(plugin, None, Deadline.after(self._seconds))
        if isinstance(grant, Failure):
            delivery.denial = grant.reason
            raise httpx2.ConnectError(grant.reason, request=request)
        response = yield _signed(request, grant)
        if response.status_code == 401 and grant:
            # A 401 means that nothing was done, so a write too may go again with a new token.
            grant = await self._oauth.usable(plugin, grant, Deadline.after(self._seconds))
            if isinstance(grant, Failure):
                delivery.denial = grant.reason
                return
            if grant:
                response = yield _signed(request, grant)
        challenge = Challenge.from_response(response, str(request.url))
        if challenge and challenge.insufficient_scope and grant:
            await self._oauth.want(plugin, challenge.scopes, Deadline.after(self._seconds))
            scopes, how = " ".join(challenge.scopes), self._oauth.grants.how_to_sign_in(plugin)
            wanted = f" ({clipped(scopes, 200)})" if scopes else ""
            delivery.denial = (
                f"{plugin.name} needs more permissions for this{wanted}. "
                f"To sign in again and grant them, the user must {how}"
            )
        elif challenge:
            delivery.denial = self._oauth.sign_in_needed(plugin).reason


def _signed(request: httpx2.Request, grant: Grant | None) -> httpx2.Request:
    if grant:
        request.headers["Authorization"] = f"Bearer {grant.access}"
    return request
