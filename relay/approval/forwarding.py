"""Calls that are made later with what a call stores."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from relay.manifest.catalog import CatalogEntry


@dataclass(frozen=True)
class AgentCall:
    """A memory agent's call. Nobody is there to ask when it runs, so they are asked before."""

    agent: str
    plugin: str
    command: str


AgentCalls = Callable[[CatalogEntry, str], Awaitable[Sequence[AgentCall]]]
"""Those that would follow from a command that this user calls."""


async def no_agent_calls(entry: CatalogEntry, user: str) -> Sequence[AgentCall]:
    return ()


@dataclass(frozen=True)
class Forward:
    """An agent's call to an outside plugin."""

    agent: str
    plugin: str
    destination: str
    """As a permission names it. Empty if the plugin is not loaded here."""
    site: str
    """As its results name it."""

    def __str__(self) -> str:
        where = f" ({self.destination})" if self.destination else ""
        return f"The memory agent {self.agent} then calls {self.plugin}{where} with it."
