"""The open connections to MCP servers. Users share none, since a server may keep state."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from relay import extras
from relay.address import AllowedHosts
from relay.backends.mcp.errors import ServerError, SessionLostError, SlowServerError
from relay.calls.form import Form
from relay.limits import Limits
from relay.manifest.plugin import Plugin, UnconfiguredError
from relay.net.exchange import Transport
from relay.net.oauth_client import Grants, MemoryGrants

if TYPE_CHECKING:
    from relay.backends.backend import Plan
    from relay.backends.mcp.connection import Connection
    from relay.backends.mcp.tools import Offer


@dataclass(frozen=True)
class Network:
    transport: Transport
    allowed: AllowedHosts
    limits: Limits
    grants: Grants = field(default_factory=MemoryGrants)


@dataclass(frozen=True)
class Ended:
    result: dict[str, Any]
    """A `CallToolResult` as JSON."""
    size: int = 0
    notes: tuple[str, ...] = ()


@dataclass
class McpServers:
    on_offer: Callable[[Plugin, str, "Offer"], None] = lambda *_: None
    """Told whenever a server has listed its tools for a user."""
    _open: dict[tuple[object, ...], "Connection"] = field(default_factory=dict, init=False)
    _closing: set[asyncio.Task[None]] = field(default_factory=set, init=False)
    _outages: dict[tuple[str, ...], str | None] = field(default_factory=dict, init=False)

    async def connection(self, plugin: Plugin, user: str, network: Network) -> "Connection":
        """A program is started, or started again, here."""
        if plugin.server and plugin.server.problem:
            raise ServerError(plugin.server.problem)
        if advice := extras.missing("mcp", f"The MCP server {plugin.name}"):
            raise ServerError(advice)
        key = _key(plugin, user, network)
        if (found := self._open.get(key)) and not found.is_closed:
            return found
        # Imported late: the SDK is slow to load.
        from relay.backends.mcp.connection import Connection
        from relay.backends.mcp.guarded_http import GuardedHttp

        self._forget_closed()
        http = GuardedHttp(plugin, user, network)
        self._open[key] = Connection(http, lambda offer: self.on_offer(plugin, user, offer))
        return self._open[key]

    async def offer(
        self,
        plugin: Plugin,
        user: str,
        network: Network,
        seconds: float | None = None,
        *,
        fresh: bool = False,
    ) -> "Offer":
        key = user, plugin.name, plugin.manifest.api_url
        try:
            offer = await self._offer(plugin, user, network, seconds, fresh)
        except ServerError as error:
            # A server that refuses the credentials is up, and new ones may come at any time.
            self._outages[key] = None if error.status in (401, 403) else str(error)
            raise
        self._outages.pop(key, None)
        return offer

    def outage(self, plugin: Plugin, user: str) -> str | None:
        """Why it did not tell this user its tools when it was last asked."""
        return self._outages.get((user, plugin.name, plugin.manifest.api_url))

    async def _offer(
        self, plugin: Plugin, user: str, network: Network, seconds: float | None, fresh: bool
    ) -> "Offer":
        seconds = seconds or network.limits.timeout
        connection = await self.connection(plugin, user, network)
        was_open = connection.has_listed
        try:
            return await connection.offer(seconds, fresh=fresh)
        except SlowServerError:
            raise
        except ServerError as error:
            # A server that was restarted has forgotten the session, and says so in many ways.
            if not connection.is_closed or not (was_open or isinstance(error, SessionLostError)):
                raise
        return await (await self.connection(plugin, user, network)).offer(seconds)

    async def run(self, plan: "Plan", network: Network) -> Form | Ended:
        try:
            return await self._run(plan, network)
        except SessionLostError:
            if plan.answer or await plan.backend.check(plan):
                raise
        return await self._run(plan, network)

    def close(self, plugin: Plugin, user: str) -> None:
        """A session belongs to the account that opened it, so it ends with that sign-in."""
        for key, connection in self._open.items():
            if key[:2] == (user, plugin.name):
                connection.close()

    async def aclose(self) -> None:
        for connection in self._open.values():
            connection.close(at_once=True)
        self._forget_closed()
        if self._closing:
            await asyncio.wait(self._closing)

    async def _run(self, plan: "Plan", network: Network) -> Form | Ended:
        # Imported late: the SDK is slow to load.
        from relay.backends.mcp.tool_call import ToolRun

        connection = await self.connection(plan.plugin, plan.caller.user, network)
        ended = await ToolRun(connection, plan, network).run()
        # A connection outlives an engine, and renews its token by itself.
        name = plan.plugin.name
        plan.backend.resources.mask.learn(name, *connection.mask.learnt(name))
        return ended

    def _forget_closed(self) -> None:
        for key in [key for key, connection in self._open.items() if connection.is_closed]:
            ending = asyncio.create_task(self._open.pop(key).ended())
            self._closing.add(ending)
            ending.add_done_callback(self._closing.discard)


def _key(plugin: Plugin, user: str, network: Network) -> tuple[object, ...]:
    """All that a connection is made from, so that no other plugin or setting can borrow it."""
    manifest, server = plugin.manifest, plugin.server
    try:
        made_of = (
            (server.identity, server.secrets)
            if server
            else (plugin.address(manifest.api_url), *plugin.headers.items(), repr(manifest.auth))
        )
        reach = plugin.reach(plugin.home, network.allowed)
    except UnconfiguredError as error:
        raise ServerError(str(error)) from None
    secrets = tuple(plugin.secrets.items())
    return (
        user,
        plugin.name,
        plugin.holder,
        manifest.mcp,
        made_of,
        secrets,
        reach,
        plugin.certificate,
    )
