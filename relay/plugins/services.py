"""Services that run in this process and are spoken to in HTTP, without a socket."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from relay.core.address import AllowedHosts
from relay.core.limits import Limits
from relay.core.secrets import Mask
from relay.net.client import Client, adapted
from relay.plugins.http import HttpRunner
from relay.plugins.job import Job, Output


@dataclass(frozen=True)
class TaskService:
    home: Path
    limits: Limits
    mask: Mask

    async def run(self, job: Job) -> Output:
        # Only a service in this process is told who is calling.
        headers = {**job.request.headers, "Relay-User": quote(job.caller.user)}
        if zone := getattr(job.caller.now and job.caller.now.tzinfo, "key", None):
            headers["Relay-Time-Zone"] = zone
        return await self._http.run(replace(job, request=replace(job.request, headers=headers)))

    @cached_property
    def _http(self) -> HttpRunner:
        # Imported on first use, so that `import relay` loads no web framework.
        import httpx

        from relay.plugins.tasks.app import create_app

        transport = httpx.ASGITransport(
            create_app(self.home / "tasks.db"), raise_app_exceptions=False
        )
        client = Client(adapted(transport), AllowedHosts(), self.limits, self.mask)
        return HttpRunner(client, self.limits, self.mask)
