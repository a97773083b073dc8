"""Gives a plugin from a list of servers the commands that its server offers."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from relay.address import AllowedHosts
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.servers import McpServers, Network
from relay.backends.mcp.tool_schemas import Json
from relay.backends.mcp.tools import Offer, with_tools
from relay.limits import Limits
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.names import OWNER
from relay.net.client import DefaultTransport
from relay.net.exchange import Transport
from relay.telemetry import log
from relay.text import clipped, one_line

_INSTRUCTION_CHARS = 500


def first_manifest(plugin: Plugin, offer: Offer) -> Json:
    if not offer.tools:
        raise ServerError(f"The MCP server {plugin.name} has no tools.")
    head = plugin.manifest.model_dump(by_alias=True, exclude_defaults=True)
    if offer.instructions:
        head["instructions"] = clipped(one_line(offer.instructions), _INSTRUCTION_CHARS)
    return with_tools(head, offer)


def with_manifest(plugin: Plugin, document: Json) -> Plugin:
    """Its address is always today's, since a variable in it may have changed."""
    own = plugin.manifest
    manifest = Manifest.model_validate({**document, "apiURL": own.api_url, "mcp": own.mcp})
    return replace(plugin, manifest=manifest)


def unavailable(plugin: Plugin, reason: str) -> Plugin:
    manifest = plugin.manifest.model_copy(update={"description": "Not available now"})
    return replace(plugin, manifest=manifest, outage=reason)


def discovered(
    plugins: Sequence[Plugin], transport: Transport | None, allowed: AllowedHosts, limits: Limits
) -> list[Plugin]:
    """Blocks while all servers are asked at once. They are stopped again until their first call."""

    async def one(plugin: Plugin, servers: McpServers, network: Network) -> Plugin:
        if not plugin.server:
            return plugin
        try:
            manifest = first_manifest(plugin, await servers.offer(plugin, OWNER, network))
        except ServerError as error:
            log.warning("%s", error)
            return unavailable(plugin, str(error))
        return with_manifest(plugin, manifest)

    async def every() -> list[Plugin]:
        servers, network = McpServers(), Network(transport or DefaultTransport(), allowed, limits)
        try:
            return await asyncio.gather(*(one(plugin, servers, network) for plugin in plugins))
        finally:
            await servers.aclose()
            await network.transport.aclose()

    # In a thread of its own, as the caller's may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, every()).result()
