"""The backend for ASGI apps in this process. It speaks HTTP to them, without a socket."""

from dataclasses import replace
from functools import cache
from urllib.parse import quote

from relay import extras
from relay.address import AllowedHosts
from relay.backends.backend import Plan, Resources
from relay.backends.http.backend import HttpBackend
from relay.net.client import Client, adapted
from relay.replies.output import Output


class AppBackend(HttpBackend):
    is_outside = False

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._client_for = cache(self._connect)

    async def check(self, plan: Plan) -> str | None:
        if plan.entry.manifest.service not in self.resources.apps:
            return f"{plan.entry.plugin} needs Relay's server or its terminal chat."
        return await super().check(plan)

    async def run(self, plan: Plan) -> Output:
        # Only a service in this process is told who is calling, and no argument can say otherwise.
        headers = {
            k: v for k, v in plan.request.headers.items() if not k.lower().startswith("relay-")
        }
        headers["Relay-User"] = quote(plan.caller.user)
        headers["Relay-Source"] = plan.caller.source
        if zone := getattr(plan.caller.now and plan.caller.now.tzinfo, "key", None):
            headers["Relay-Time-Zone"] = zone
        plan = replace(plan, request=replace(plan.request, headers=headers))
        return await self.run_through(self._client_for(plan.entry.manifest.service), plan)

    def _connect(self, service: str) -> Client:
        app = self.resources.apps[service]()
        extras.require("apps", "An app in this process")
        import httpx

        transport = adapted(httpx.ASGITransport(app, raise_app_exceptions=False))
        return Client(transport, AllowedHosts(), self.resources.limits, self.resources.mask)
