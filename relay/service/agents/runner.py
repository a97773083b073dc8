"""Runs memory's agents in the background, for every user."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from relay.approval.addresses import plain_address
from relay.assets import MemoryAssets
from relay.calls.call import Call, Caller, Trail
from relay.errors import RelayError
from relay.loader.loading import load_manifests
from relay.manifest.plugin import Plugin
from relay.memory import jobs
from relay.memory.definitions import Agent
from relay.memory.entry import MOST_CHARS
from relay.models.bounded import bounded_reply
from relay.models.model import ChatMessage, discovered_profile, name_of
from relay.names import OWNER
from relay.replies.selection import SelectionError, select
from relay.service.jobs.background import Background
from relay.service.models.catalog import Models
from relay.service.workspace import Workspace
from relay.telemetry import Observed
from relay.text import clipped, encodable

LOOK_SECONDS = 1


class AgentRunner:
    def __init__(
        self, background: Background, models: Models, workspace_of: Callable[[str], Workspace]
    ) -> None:
        self.database, self._background = background.database, background
        self._models, self._workspace_of = models, workspace_of
        background.workers["relay.service.agents.workflows"] = self
        self._is_first_look, self._is_busy = True, False

    async def room(self) -> int:
        return (await discovered_profile(await self._models.picked(None))).room

    async def look(self) -> bool:
        """Sees that every waiting job is under way somewhere. Returns whether there is any."""
        await jobs.hand_out(self.database)
        waiting = await jobs.waiting(self.database)
        has_work = waiting or (self._is_first_look and await jobs.were_left(self.database))
        self._is_first_look = False
        if has_work or self._is_busy:
            executor = await self._background.executor()
            # Imported late, as DBOS is slow to load.
            from relay.service.agents.workflows import see_to

            self._is_busy = await see_to(executor, waiting)
        return bool(waiting)

    async def ask(self, prompt: str) -> str:
        """The model has no plugins here, so a page's text can do no more than colour its answer."""
        model = await self._models.picked(None)
        with Observed("model", model=name_of(model)) as seen:
            asked = [ChatMessage(role="user", content=prompt)]
            limits = self._workspace_of(OWNER).config.limits
            async with aclosing(bounded_reply(model, asked, {}, limits)) as chunks:
                text = "".join([chunk async for chunk in chunks if isinstance(chunk, str)])
            seen.facts["status"] = "ok"
        return encodable(text)

    async def call(self, user: str, agent: Agent, content: dict[str, Any]) -> str:
        workspace = self._workspace_of(user)
        name, command = (agent.call or "").lstrip("!").split()
        limits = replace(workspace.config.limits, budget=MOST_CHARS)
        plugin = await _plugin(workspace, name)
        relay = workspace.relay_of(plugin, limits=limits, assets=MemoryAssets())
        entry = relay.engine.catalog.get(name, command)
        if not entry or entry.command.effect != "read" or entry.manifest.assistant:
            raise RelayError(f"`{agent.call}` is not a command that only reads.")
        try:
            found = {
                entry.parameter(k).name: select(v, content) for k, v in agent.arguments.items()
            }
        except (SelectionError, KeyError) as error:
            raise RelayError(f"The agent's `arguments` do not fit: {error}.") from None
        arguments = {key: value for key, value in found.items() if value is not None}
        # The address was vouched for when the entry was added.
        trail = Trail(
            addresses=frozenset(plain_address(str(value)) for value in arguments.values())
        )
        result = await relay.execute(
            Call(entry.plugin, entry.name, arguments), caller=Caller(user=user, trail=trail)
        )
        if result.status != "ok":
            raise RelayError(clipped(result.text, 500))
        if binary := [asset for asset in result.assets if asset.text is None]:
            raise RelayError(f"It is {binary[0].content_type}, and not text.")
        if result.is_empty:
            raise RelayError("The page has no text. It may be empty, or need a browser to show it.")
        return result.text


async def _plugin(workspace: Workspace, name: str) -> Plugin:
    plugins = await workspace.plugins.current()
    if name != "web" or plugins.find(name):
        return plugins.get(name)
    # Reading saved links is part of memory, and reaches as far as whoever switched that on.
    memory = plugins.find("memory")
    [loaded] = await asyncio.to_thread(load_manifests, [name], workspace.config.limits)
    vouches = workspace.user == OWNER or bool(memory and memory.vouches)
    return Plugin(loaded.manifest, vouches=vouches)
