"""The servers in the operator's files, each with the tools that were accepted of it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from relay.backends.mcp.discovery import first_manifest, unavailable, with_manifest
from relay.backends.mcp.errors import SlowServerError
from relay.backends.mcp.servers import McpServers, Network
from relay.errors import RelayError
from relay.manifest.plugin import Plugin
from relay.manifest.server import ServerEntry
from relay.names import OWNER
from relay.store.mcp.servers import HUNG, SLOW, AcceptedTools
from relay.store.mcp.trust import TrustedServers
from relay.telemetry import log
from relay.wording import worded

_RETRY_SECONDS = 30
_PATIENCE_SECONDS = 5
"""For a server that was too slow before, but may only have been installing itself."""


@dataclass
class _Attempt:
    task: asyncio.Task[None]
    began: float
    failure: str | None = None


class ListedServers:
    """A server is started only to learn its tools for the first time, or for a call."""

    def __init__(
        self,
        servers: McpServers,
        network: Network,
        accepted: AcceptedTools,
        trusted: TrustedServers | None,
    ) -> None:
        """Without `trusted`, the operator named the files, and every server may be used."""
        self.servers, self.network, self.accepted, self.trusted = (
            servers,
            network,
            accepted,
            trusted,
        )
        self._attempts: dict[str, _Attempt] = {}
        self._known: dict[tuple[ServerEntry, str], Plugin] = {}
        self._is_first_look = True

    def needs_yes(self, server: ServerEntry) -> bool:
        return self.trusted is not None and server.needs_trust and server not in self.trusted

    async def current(self, plugins: Sequence[Plugin]) -> list[tuple[object, Plugin]]:
        """Each with a stamp that changes when the plugin does."""
        identities = [plugin.server.identity for plugin in plugins if plugin.server]
        if not identities:
            return [(None, plugin) for plugin in plugins]
        versions = await self.accepted.versions(identities)
        found = [await self._look(plugin, versions) for plugin in plugins]
        running = {k: one.task for k, one in self._attempts.items() if not one.task.done()}
        if not self._is_first_look or not running:
            self._is_first_look = False
            return found
        self._is_first_look = False
        if slow := {k: task for k, task in running.items() if versions.get(k) == SLOW}:
            await asyncio.wait(slow.values(), timeout=_PATIENCE_SECONDS)
        for identity in (identity for identity, task in slow.items() if not task.done()):
            await self.accepted.mark(identity, HUNG)
        if new := [task for identity, task in running.items() if identity not in versions]:
            await asyncio.wait(new)
        return await self.current(plugins)

    async def accept_first(self, plugin: Plugin, server: ServerEntry) -> None:
        """Naming the file accepts the tools that a server offers when it first answers."""
        try:
            offer = await self.servers.offer(plugin, OWNER, self.network, fresh=True)
        except SlowServerError:
            await self.accepted.mark(server.identity, SLOW)
            raise
        manifest = await asyncio.to_thread(first_manifest, plugin, offer)
        await self.accepted.save(server.identity, manifest)

    async def aclose(self) -> None:
        for attempt in self._attempts.values():
            attempt.task.cancel()
        await self.servers.aclose()

    async def _look(self, plugin: Plugin, versions: dict[str, str]) -> tuple[object, Plugin]:
        if not (server := plugin.server):
            return None, plugin
        if self.needs_yes(server):
            reason = worded(
                terminal=f"The MCP server {plugin.name} comes from a relay.toml in the current "
                f"folder, so it needs the user's yes first: `relay accept {plugin.name}`.",
                page=f"The MCP server {plugin.name} was found in the server's folder, so the "
                "server's owner must first accept it in a terminal.",
            )
            return reason, unavailable(plugin, reason)
        version = versions.get(server.identity, "")
        if version and (server, version) not in self._known:
            document = await self.accepted.manifest(server.identity)
            self._known[server, version] = with_manifest(plugin, document) if document else plugin
        known = self._known.get((server, version))
        if known and known.manifest.commands:
            return version, known
        reason = self._try(plugin, server)
        return reason, unavailable(plugin, reason)

    def _try(self, plugin: Plugin, server: ServerEntry) -> str:
        """Sees that the server is asked from time to time. Returns why it has no tools yet."""
        last, now = self._attempts.get(server.identity), time.monotonic()
        if not last or (last.task.done() and now - last.began > _RETRY_SECONDS):
            task = asyncio.create_task(self._ask(plugin, server))
            failure = last.failure if last else None
            last = self._attempts[server.identity] = _Attempt(task, now, failure)
        advice = worded(
            terminal=f"`relay accept {plugin.name}` waits for it", page="try again soon"
        )
        return last.failure or f"The MCP server {plugin.name} is still starting; {advice}."

    async def _ask(self, plugin: Plugin, server: ServerEntry) -> None:
        attempt = self._attempts[server.identity]
        try:
            await self.accept_first(plugin, server)
        except RelayError as error:
            if attempt.failure != str(error):
                log.warning("%s", error)
            attempt.failure = str(error)
