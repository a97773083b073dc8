"""Gets an API's description from a file or an address, and imports it."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urljoin

from relay.address import AddressError, AllowedHosts, Reach, origin_of
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.servers import Network
from relay.calls.request import Request
from relay.errors import RelayError
from relay.files import read_file
from relay.importers.mcp_server import import_server
from relay.importers.openapi import wording
from relay.importers.openapi.conversion import Imported, import_document
from relay.importers.openapi.document import Document, Json, mapping, read_document
from relay.importers.openapi.servers import joined
from relay.importers.other_files import Fetch, OtherFiles, within_folder, within_origin
from relay.importers.recorded.conversion import import_recording
from relay.importers.recorded.curl import read_curl
from relay.importers.recorded.reading import is_command, is_curl, recording_in
from relay.importers.recorded.request import RequestLog
from relay.limits import Limits
from relay.loader.loading import faults_in
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.manifest.source import decode
from relay.net.client import Client, DefaultTransport
from relay.net.exchange import Deadline, Failure, Hop, NotSentError, RawReply
from relay.net.masking import Mask
from relay.replies.streams import EVENT_STREAM

_WEB_PAGE = re.compile(r"(?i)\s*<(?:!doctype\s+html|!--|html|head|body|meta|title|script)")
_TOKEN_BY_VARIABLE = "give --name NAME and set RELAY_NAME__TOKEN"
_TOKEN_BY_MANIFEST = (
    'add {"name": "NAME", "apiURL": "ADDRESS", "mcp": "http", "auth": {"type": "bearer"}, '
    '"commands": []}, and then enter its token'
)


@dataclass(frozen=True)
class Importer:
    limits: Limits
    allow_hosts: Sequence[str] = ()
    name: str | None = None
    api_url: str | None = None
    only: Sequence[str] = ()
    trusts_origin: bool = True
    """Whether the operator wrote the document's address, so that its host may be private."""
    private_hosts: Collection[str] = ()
    """Those that may be private in any case, each as HOST:PORT."""

    async def from_source(self, source: str) -> Imported:
        """A file's name, an address, or curl commands themselves."""
        if is_command(source):
            return await self.from_bytes(source.encode(errors="replace"), "The command")
        if "://" in source:
            return await self.from_address(source)
        data = read_file(Path(source), self.limits)
        return await self.from_bytes(data, source, path=_absolute(source))

    async def from_address(self, url: str) -> Imported:
        """A description of an API, or else an MCP server."""
        try:
            data, address = await self.fetch(url, url if self.trusts_origin else None)
            return await self.from_bytes(data, address, origin=url)
        except RelayError as error:
            return await self.from_server(url, error)

    async def from_server(self, url: str, error: RelayError) -> Imported:
        """`error` says why the address gave no document. It is raised if no server is there."""
        try:
            return await self._from_server(url)
        except AddressError:
            raise error from None
        except ServerError as refusal:
            if refusal.status not in (401, 403):
                raise error from None
        advice = _TOKEN_BY_VARIABLE if self.trusts_origin else _TOKEN_BY_MANIFEST
        raise RelayError(f"{error} If it is an MCP server, {advice}.") from None

    async def _from_server(self, url: str) -> Imported:
        network = Network(DefaultTransport(), AllowedHosts.parse(self.allow_hosts), self.limits)
        try:
            return await import_server(
                url,
                network,
                name=self.name,
                only=self.only,
                environ=os.environ if self.trusts_origin else {},
                is_trusted=self.trusts_origin or origin_of(url).authority in self.private_hosts,
            )
        finally:
            await network.transport.aclose()

    async def from_bytes(
        self, data: bytes, source: str, origin: str | None = None, path: Path | None = None
    ) -> Imported:
        """Further files are read at `origin`, or beside `path`. With neither, none is read."""
        written = origin if self.trusts_origin else None
        if is_curl(text := decode(data, source)):
            return await self._from_recording(await asyncio.to_thread(read_curl, text))
        refuse_web_page(text, source)
        root = await asyncio.to_thread(read_document, data, source, self.limits)
        if recording := await asyncio.to_thread(recording_in, root):
            return await self._from_recording(recording)
        pointer = mapping(root.get("api")).get("url")
        if "paths" in root or not isinstance(pointer, str):
            if origin:
                document = self._document(root, data, source, source, self._at(source, written))
            elif path:
                fetch = within_folder(path.parent, self.limits)
                document = self._document(root, data, source, path.as_uri(), fetch)
            else:
                document = Document(root, source)
            return await self._import(document, origin and source, self.name)
        # An `ai-plugin.json` names the plugin, and points to its description.
        address = joined(origin or "", pointer)
        if "://" not in address:
            raise RelayError(f"{source} points to `{pointer}`; import that document itself.")
        data, address = await self.fetch(address, written)
        name = self.name or "-".join(wording.words(str(root.get("name_for_model", "")))) or None
        described = await asyncio.to_thread(read_document, data, address, self.limits)
        document = self._document(described, data, address, address, self._at(address, written))
        imported = await self._import(document, address, name)
        return replace(imported, manifest=_with_plugin_file(imported.manifest, root))

    async def fetch(self, url: str, written: str | None) -> tuple[bytes, str]:
        """The content and its final address. Only the host in `written` may be private."""
        try:
            origin_of(url)
        except AddressError as error:
            raise RelayError(f"The document's address {error}.") from None
        own = Manifest.model_validate({"apiURL": "{url}", "settings": [{"name": "url"}]})
        site = Plugin(
            own,
            {"url": urljoin(written, "/")} if written else {},
            private_hosts=frozenset(self.private_hosts),
        )
        limits = replace(self.limits, reply_bytes=self.limits.file_bytes)
        transport = _WithoutStreams()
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

    def _at(self, address: str, written: str | None) -> Fetch:
        # The conversion asks for files from its own thread, which has no event loop.
        return within_origin(address, lambda url: asyncio.run(self.fetch(url, written)))

    def _document(
        self, root: Json, data: bytes, source: str, address: str, fetch: Fetch
    ) -> Document:
        return Document(root, source, address, OtherFiles(fetch, self.limits, len(data)).read)

    async def _from_recording(self, recording: RequestLog) -> Imported:
        return await asyncio.to_thread(
            import_recording,
            recording,
            faults_in,
            name=self.name,
            api_url=self.api_url,
            only=self.only,
        )

    async def _import(self, document: Document, origin: str | None, name: str | None) -> Imported:
        return await asyncio.to_thread(
            import_document,
            document,
            faults_in,
            origin=origin,
            name=name,
            api_url=self.api_url,
            only=self.only,
        )


class _WithoutStreams(DefaultTransport):
    """An MCP server may answer a GET with a stream that never ends."""

    @asynccontextmanager
    async def open(self, hop: Hop, reach: Reach, connect_seconds: float) -> AsyncIterator[RawReply]:
        async with super().open(hop, reach, connect_seconds) as reply:
            if reply[1].get("content-type", "").startswith(EVENT_STREAM):
                raise NotSentError("it answers with a stream of events, not a document")
            yield reply


def refuse_web_page(text: str, source: str) -> None:
    if _WEB_PAGE.match(text):
        raise RelayError(
            f"{source.partition('?')[0]} is a web page (HTML), not an OpenAPI document. Such a "
            "page often links to the document, under a name like openapi.json or swagger.yaml."
        )


def _absolute(source: str) -> Path:
    # Not resolved: the files of a linked document are beside the link.
    return Path(os.path.abspath(Path(source).expanduser()))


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
