"""ASGI apps that run in this process and are spoken to in HTTP, without a socket."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from relay.address import AllowedHosts
from relay.backends.backend import Plan
from relay.backends.http.backend import HttpRunner
from relay.limits import Limits
from relay.net.client import Client, adapted
from relay.net.masking import Mask
from relay.replies.output import Output

if TYPE_CHECKING:
    from relay.store.db.database import Database

App = Callable[[Any, Any, Any], Awaitable[None]]


@dataclass(frozen=True)
class AppService:
    app: Callable[[], App]
    """Called on first use."""
    limits: Limits
    mask: Mask

    async def run(self, job: Plan) -> Output:
        # Only a service in this process is told who is calling, and no argument can say otherwise.
        headers = {
            k: v for k, v in job.request.headers.items() if not k.lower().startswith("relay-")
        }
        headers["Relay-User"] = quote(job.caller.user)
        headers["Relay-Source"] = job.caller.source
        if zone := getattr(job.caller.now and job.caller.now.tzinfo, "key", None):
            headers["Relay-Time-Zone"] = zone
        return await self._http.run(replace(job, request=replace(job.request, headers=headers)))

    @cached_property
    def _http(self) -> HttpRunner:
        import httpx

        transport = adapted(httpx.ASGITransport(self.app(), raise_app_exceptions=False))
        return HttpRunner(
            Client(transport, AllowedHosts(), self.limits, self.mask), self.limits, self.mask
        )


def task_app(database: "Database") -> App:
    # Imported on first use, so that `import relay` loads no web framework.
    from relay.plugins.tasks.app import create_app

    return create_app(database)


def memory_app(database: "Database") -> App:
    from relay.plugins.memory import create_app

    return create_app(database)
