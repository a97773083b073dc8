"""A repository on a web server: a static one, or a relay's."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace

from relay.address import AllowedHosts
from relay.calls.request import Request
from relay.errors import RelayError
from relay.limits import Limits
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.net.client import Client
from relay.net.exchange import Deadline, Failure, Transport
from relay.net.masking import Mask
from relay.registry.index import INDEX, Publication, read_index
from relay.text import clipped
from relay.wording import worded


@dataclass(frozen=True)
class RemoteRepository:
    address: str
    key: str | None = field(repr=False)
    key_variable: str
    is_written: bool
    """The operator wrote this address, so it may be a private one."""
    allowed: AllowedHosts
    limits: Limits
    transport: Transport

    async def listings(self) -> list[Publication]:
        return read_index(await self.fetch(INDEX), self.address)

    async def fetch(self, path: str) -> bytes:
        return await self._send("GET", path)

    async def publish(self, listing: Publication, data: bytes, publisher: str) -> None:
        await self._send("PUT", listing.path, data)

    async def _send(self, method: str, path: str, body: bytes = b"") -> bytes:
        fields = {"apiURL": "{url}", "settings": [{"name": "url"}], "auth": {"type": "bearer"}}
        secrets = {"token": self.key} if self.key else {}
        site = Plugin(Manifest.model_validate(fields), {"url": self.address}, secrets)
        if not self.is_written:
            site = Plugin(
                site.manifest.model_copy(update={"api_url": self.address}), {}, secrets, False
            )
        mask, limits = Mask([site]), replace(self.limits, reply_bytes=self.limits.file_bytes)
        request = Request(
            plugin="",
            command="",
            effect="read" if method == "GET" else "write",
            method=method,
            url=f"{self.address}/{path}",
            headers={},
            body=body,
        )
        client = Client(self.transport, self.allowed, limits, mask)
        reply = await client.send(site, request, Deadline.after(limits.timeout))
        if isinstance(reply, Failure):
            raise RelayError(reply.reason.replace("reply_bytes", "file_bytes"))
        if reply.ok:
            return reply.body
        if reply.status == 401:
            fix = worded(terminal=f"set {self.key_variable}", page="the server's owner can set one")
            raise RelayError(f"{self.address} needs a valid key; {fix}.")
        with suppress(ValueError, KeyError, TypeError):
            if reply.status not in (404, 405):
                raise RelayError(clipped(mask(json.loads(reply.body)["error"]), 4000))
        advice = "A relay's repository ends in /repo" + (
            "." if method == "GET" else "; for a static one, publish to its folder."
        )
        raise RelayError(f"{request.url} answered {reply.status_line}. {advice}")
