"""`Backend`, and what it is handed."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from relay.approval.consent import Approve, Consent
from relay.assets import AssetStore, Provenance
from relay.backends.http.request_builder import build_request
from relay.backends.http.sessions import PluginSessions
from relay.backends.mcp.servers import McpServers, Network
from relay.calls.call import Call, Caller
from relay.calls.form import Answer
from relay.calls.request import Request
from relay.calls.result import Result
from relay.documents.tree import Path
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.plugin import Plugin
from relay.net.masking import Mask
from relay.net.oauth_client import OAuthClient
from relay.prompt.search import Search
from relay.replies.output import Output

if TYPE_CHECKING:
    from relay.backends.assistant.inner_turn import Asker

App = Callable[[Any, Any, Any], Awaitable[None]]
"""An ASGI app."""


class Admission(Protocol):
    async def admit(self, plan: "Plan", consent: Consent | None) -> str | None:
        """The last word before a plan runs: None, or why it may not."""


class Calls(Protocol):
    """The engine, as a backend sees it that makes other calls."""

    catalog: Catalog

    async def plan_for(self, entry: CatalogEntry, call: Call, caller: Caller) -> "Plan | Result":
        """Validates a call and plans it."""


@dataclass(frozen=True)
class Resources:
    """What an engine lends to its backends."""

    limits: Limits
    mask: Mask
    client: OAuthClient
    assets: AssetStore
    apps: Mapping[str, Callable[[], App]]
    search: Search
    servers: McpServers
    network: Network
    sessions: PluginSessions | None
    calls: Calls
    admission: "Admission | None"


@dataclass(frozen=True)
class Plan:
    """A valid call, with the request that a person is shown and an approval is pinned to."""

    backend: "Backend"
    plugin: Plugin
    entry: CatalogEntry
    call: Call
    values: Mapping[str, Any]
    request: Request
    caller: Caller
    budget: int
    carried: tuple[Provenance, ...]
    """Where the assets in its arguments came from."""
    asker: "Asker | None"
    """The turn that made the call, if a turn did."""
    answer: Answer | None = None
    """Set if the call goes on after a question to the user."""
    approve: Approve = None
    """For a backend that `asks_itself`."""
    wants_all: bool = False
    """Every page of a list is read, whatever the budget."""
    within: Call | None = None
    """For a hidden command, which a model cannot call again: the call whose step it is."""
    lists: frozenset[Path] = frozenset()
    """The elements of its reply that later steps use as lists."""


class Backend(ABC):
    is_outside: ClassVar[bool] = True
    """Whether a call's values leave this process. The data-flow rules guard those that do."""
    asks_itself: ClassVar[bool] = False
    """Whether it makes other calls, and gets approval for their requests in place of its own."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    def plan(self, plugin: Plugin, entry: CatalogEntry, values: Mapping[str, Any]) -> Request:
        """Says what would be sent, and sends nothing."""
        return build_request(plugin, entry.command, values)

    async def check(self, plan: Plan) -> str | None:
        """Why the plan cannot run. This comes before approval, so nobody is asked in vain."""
        if not plan.plugin.manifest.auth:
            return None
        no_secret = plan.plugin.required_secret(plan.entry.command)
        return no_secret or await self.resources.client.missing(plan.plugin, plan.request)

    @abstractmethod
    async def run(self, plan: Plan) -> Output:
        """Carries out a plan that has been approved."""
