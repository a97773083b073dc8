"""Gets an API's description from a file or an address, and imports it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urljoin

from relay.address import AddressError, AllowedHosts, origin_of
from relay.calls.request import Request
from relay.errors import RelayError
from relay.files import read_file
from relay.importers.openapi import wording
from relay.importers.openapi.conversion import Imported, import_document
from relay.importers.openapi.document import Document, Json, mapping, read_document
from relay.importers.openapi.servers import joined
from relay.limits import Limits
from relay.loader.loading import faults_in
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.net.client import Client, DefaultTransport
from relay.net.exchange import Deadline, Failure
from relay.net.masking import Mask


@dataclass(frozen=True)
class Importer:
    limits: Limits
    allow_hosts: Sequence[str] = ()
    name: str | None = None
    api_url: str | None = None
    only: Sequence[str] = ()

    async def from_source(self, source: str) -> Imported:
        if "://" not in source:
            return await self.from_bytes(read_file(Path(source), self.limits), source)
        return await self.from_bytes(*await self.fetch(source, source), origin=source)

    async def from_bytes(self, data: bytes, source: str, origin: str | None = None) -> Imported:
        root = await asyncio.to_thread(read_document, data, source, self.limits)
        pointer = mapping(root.get("api")).get("url")
        if "paths" in root or not isinstance(pointer, str):
            return await self._import(root, source, origin and source, self.name)
        # An `ai-plugin.json` names the plugin, and points to its description.
        address = joined(origin or "", pointer)
        if "://" not in address:
            raise RelayError(f"{source} points to `{pointer}`; import that document itself.")
        data, address = await self.fetch(address, origin)
        name = self.name or "-".join(wording.words(str(root.get("name_for_model", "")))) or None
        described = await asyncio.to_thread(read_document, data, address, self.limits)
        imported = await self._import(described, address, address, name)
        return replace(imported, manifest=_with_plugin_file(imported.manifest, root))

    async def fetch(self, url: str, written: str | None) -> tuple[bytes, str]:
        """The content and its final address. Only the host in `written` may be private."""
        try:
            origin_of(url)
        except AddressError as error:
            raise RelayError(f"The document's address {error}.") from None
        own = Manifest.model_validate({"apiURL": "{url}", "settings": [{"name": "url"}]})
        site = Plugin(own, {"url": urljoin(written, "/")} if written else {})
        limits = replace(self.limits, reply_bytes=self.limits.file_bytes)
        transport = DefaultTransport()
        client = Client(transport, AllowedHosts.parse(self.allow_hosts), limits, Mask([]))
        request = Request(plugin="", command="", effect="read", method="GET", url=url, headers={})
        try:
            reply = await client.send(site, request, Deadline.after(limits.timeout))
        finally:
            await transport.aclose()
        if isinstance(reply, Failure):
            raise RelayError(reply.reason.replace("reply_bytes", "file_bytes"))
        if not reply.ok:
            advice = "Check the address, or download the document and import the file."
            raise RelayError(f"{url.partition('?')[0]} answered {reply.status_line}. {advice}")
        return reply.body, reply.url

    async def _import(
        self, root: Json, source: str, origin: str | None, name: str | None
    ) -> Imported:
        return await asyncio.to_thread(
            import_document,
            Document(root, source),
            faults_in,
            origin=origin,
            name=name,
            api_url=self.api_url,
            only=self.only,
        )


def _with_plugin_file(manifest: Json, plugin: Json) -> Json:
    own = {
        "description": wording.summary(plugin.get("description_for_human")),
        "instructions": " ".join(str(plugin.get("description_for_model") or "").split()),
    }
    auth = mapping(plugin.get("auth"))
    extra: Json = {key: value for key, value in own.items() if value}
    if auth.get("type") not in (None, "none") and mapping(manifest.get("auth")).get(
        "optional", True
    ):
        extra["auth"] = {"type": "basic" if auth.get("authorization_type") == "basic" else "bearer"}
    last = {key: value for key, value in manifest.items() if key in ("commands", "$defs")}
    return {key: value for key, value in manifest.items() if key not in last} | extra | last
