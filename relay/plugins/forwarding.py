"""The calls that memory's agents make after a bundled plugin adds an entry."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from relay import extras
from relay.approval.forwarding import AgentCall, AgentCalls
from relay.manifest.catalog import CatalogEntry

if TYPE_CHECKING:
    from relay.store.db.database import Database

# The type of entry that a POST adds, by service and endpoint.
_ADDS = {
    ("memory", "/notes"): "note",
    ("memory", "/todos"): "to-do",
    ("memory", "/links"): "web-link",
    ("tasks", "/tasks"): "to-do",
}


def agent_calls(database: Callable[[], "Database"], own_apps: Collection[str]) -> AgentCalls:
    async def after(entry: CatalogEntry, user: str) -> list[AgentCall]:
        service, command = entry.manifest.service or "", entry.command
        type = _ADDS.get((service, command.endpoint)) if command.method == "POST" else None
        if not type or service in own_apps or extras.missing("database", "Memory"):
            return []
        # Imported late: they load the database's library.
        from relay.memory import Memory
        from relay.memory.definitions import shipped
        from relay.memory.flows import agents_after

        opened = database()
        known = await Memory(opened, user).store.definitions() if opened.exists else shipped()
        calls = []
        for agent in agents_after(known.uri(type), known):
            if agent.call:
                plugin, _, name = agent.call.lstrip("!").strip().partition(" ")
                calls.append(AgentCall(agent.name, plugin, name.strip()))
        return calls

    return after
