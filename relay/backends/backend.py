"""`Backend`, and what it is handed."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from relay.assets import AssetStore, Provenance
from relay.backends.http.request_builder import build_request
from relay.backends.http.sessions import PluginSessions
from relay.backends.mcp.servers import McpServers, Network
from relay.calls.call import Call, Caller
from relay.calls.form import Answer
from relay.calls.request import Request
from relay.limits import Limits
from relay.manifest.catalog import CatalogEntry
from relay.manifest.plugin import Plugin
from relay.net.masking import Mask
from relay.net.oauth_client import OAuthClient
from relay.prompt.search import Search
from relay.replies.output import Output

if TYPE_CHECKING:
    from relay.backends.assistant.inner_turn import Asker

App = Callable[[Any, Any, Any], Awaitable[None]]
"""An ASGI app."""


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


class Backend(ABC):
    is_outside: ClassVar[bool] = True
    """Whether a call's values leave this process. The data-flow rules guard those that do."""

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
