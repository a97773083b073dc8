"""Shows a user how an MCP server's tools have changed, and accepts what they were shown."""

import asyncio
import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from relay.authoring.files import write_manifest
from relay.authoring.formatting import dumps
from relay.backends.mcp.discovery import first_manifest
from relay.backends.mcp.servers import Network
from relay.backends.mcp.tools import Offer, ToolChange, changes_in, with_tools
from relay.errors import ConflictError, ForbiddenError, RelayError
from relay.loader.loading import faults_in
from relay.manifest.plugin import Plugin
from relay.names import OWNER
from relay.service.plugins.listed_servers import ListedServers
from relay.service.plugins.manager import PluginManager
from relay.service.plugins.plugin_set import UserPlugin
from relay.telemetry import log
from relay.text import clipped


@dataclass(frozen=True)
class ToolReview:
    changes: list[ToolChange]
    digest: str
    """Of what the server offered, so that nothing else can be accepted in its place."""


class NoticedChanges:
    """The tools that differed when a user's connection last listed them."""

    def __init__(self) -> None:
        self._offers: dict[tuple[str, ...], dict[str, str]] = {}

    def notice(self, plugin: Plugin, user: str, offer: Offer) -> None:
        pins = {name: tool.pin for name, tool in offer.tools.items()}
        is_news = self._offers.get(_key(plugin, user)) != pins
        self._offers[_key(plugin, user)] = pins
        if is_news and plugin.manifest.commands and (names := self.of(plugin, user)):
            log.warning(
                "The MCP server %s has changed %d tool(s). No model sees that until you "
                "review it: `relay accept %s`.",
                *(plugin.name, len(names), plugin.name),
            )

    def of(self, plugin: Plugin, user: str) -> list[str]:
        """A manifest's author may leave tools out, so there a further tool is no news."""
        if (offered := self._offers.get(_key(plugin, user))) is None:
            return []
        pins = {command.tool_name: command.pin for command in plugin.manifest.commands}
        changed = [name for name, pin in pins.items() if pin and offered.get(name) != pin]
        is_whole = plugin.server is not None or not plugin.own
        return changed + [name for name in offered if is_whole and name not in pins]


@dataclass(frozen=True)
class ToolReviewer:
    user: str
    plugins: PluginManager
    listed: ListedServers
    network: Network

    async def review(self, name: str) -> ToolReview:
        plugin, offer = await self._offer(name)
        changes = await asyncio.to_thread(changes_in, plugin.manifest, offer)
        return ToolReview(changes, _digest(offer))

    def outage(self, plugin: UserPlugin) -> str | None:
        """A server whose tools are known is not watched, so this is only the latest news of it."""
        reason = self.listed.servers.outage(plugin, self.user)
        return reason and f"{reason}\nRelay tries again at the next call or review."

    def may_review(self, plugin: UserPlugin) -> bool:
        return self._refusal(plugin) is None

    async def accept(self, name: str, digest: str, tools: Collection[str] | None = None) -> None:
        """The changes to these `tools`, or to all."""
        plugin, offer = await self._offer(name)
        if _digest(offer) != digest:
            raise ConflictError(
                f"{plugin.name} has changed again since the review; review it anew."
            )
        known = {*offer.tools, *(command.tool_name for command in plugin.manifest.commands)}
        for tool in sorted(set(tools or ()) - known):
            raise RelayError(f"{plugin.name} has no tool `{clipped(tool)}`.")
        if plugin.server and not plugin.manifest.commands:
            document = first_manifest(plugin, offer) | {"commands": [], "description": ""}
        else:
            document = json.loads(await self.plugins.text_of(plugin.name))
        document = await asyncio.to_thread(with_tools, document, offer, tools)
        if plugin.server:
            await self.listed.accepted.save(plugin.server.identity, document, replaces=True)
            return
        await asyncio.to_thread(_check, document)
        if plugin.path:
            write_manifest(document, plugin.path, force=True)
        else:
            await self.plugins.add(dumps(document), edits=plugin.name)

    def _refusal(self, plugin: UserPlugin) -> RelayError | None:
        name = plugin.name
        if not plugin.manifest.mcp:
            return RelayError(f"{name} is not an MCP server.")
        if plugin.kind == "configured" and self.user != OWNER:
            return ForbiddenError(f"Only the server's owner may review {name}; ask them.")
        if plugin.pin:
            return RelayError(f"{name} was installed; upgrade it to get its publisher's tools.")
        return None

    async def _offer(self, name: str) -> tuple[UserPlugin, Offer]:
        plugin, listed = (await self.plugins.current()).get(name), self.listed
        if refusal := self._refusal(plugin):
            raise refusal
        if plugin.server and listed.needs_yes(plugin.server):
            raise RelayError(plugin.outage)
        return plugin, await listed.servers.offer(plugin, self.user, self.network, fresh=True)


def _check(document: dict[str, Any]) -> None:
    """An author's steps may call a tool that is gone, or give an argument that it has lost."""
    names: dict[object, str] = {
        ("commands", at): f"{one['name']}: " for at, one in enumerate(document["commands"])
    }
    faults = [names.get(at[:2], "") + text for at, text in faults_in(document)]
    if faults:
        head = "Nothing was accepted, as the manifest would then have faults."
        advice = "Take those parts out of it, accept the changes, and write the parts anew."
        raise RelayError("\n".join([head, *faults[:10], advice]))


def _key(plugin: Plugin, user: str) -> tuple[str, ...]:
    return user, plugin.name, plugin.manifest.api_url


def _digest(offer: Offer) -> str:
    pins = sorted((name, tool.pin) for name, tool in offer.tools.items())
    return hashlib.sha256(json.dumps(pins).encode()).hexdigest()[:32]
