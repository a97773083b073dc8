"""The ways to reach one MCP server, in the order in which they are tried."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from relay.backends.mcp.guarded_http import GuardedHttp
from relay.manifest.plugin import Plugin
from relay.manifest.server import ServerEntry
from relay.net.credentials import applied, credentials

_KEPT_BYTES = 8000


@dataclass(frozen=True)
class Way:
    transport: Literal["stdio", "http", "sse"]
    mode: Literal["auto", "legacy"]
    open: Callable[[], AbstractAsyncContextManager[Any]]


class ErrorOutput:
    """The end of what a program wrote to its standard error."""

    def __init__(self) -> None:
        self._tail = b""
        self._reader: threading.Thread | None = None

    def pipe(self) -> int:
        reading, writing = os.pipe()
        self._tail = b""
        self._reader = threading.Thread(target=self._read, args=[reading], daemon=True)
        self._reader.start()
        return writing

    def text(self) -> str:
        """It may block for a moment, as a program that has ended may have written more."""
        if self._reader:
            self._reader.join(0.2)
        return self._tail.decode(errors="replace")

    def _read(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(65536):
                self._tail = (self._tail + data)[-_KEPT_BYTES:]


def ways_to(http: GuardedHttp, errors: ErrorOutput, auth: httpx2.Auth | None) -> list[Way]:
    server = http.plugin.server
    if server and server.command:
        # Some older servers crash when they are asked which revisions they speak.
        modes: tuple[Literal["auto", "legacy"], ...] = ("auto", "legacy")
        return [Way("stdio", mode, lambda: _program(server, errors)) for mode in modes]
    older = Way("sse", "legacy", lambda: _sse(http, auth))
    if http.plugin.manifest.mcp == "sse":
        return [older]
    return [Way("http", "auto", lambda: _streamable(http, auth)), older]


def address_of(plugin: Plugin) -> tuple[str, dict[str, str]]:
    """With the headers. Both may hold a secret."""
    if plugin.server:
        return plugin.server.url, {"User-Agent": "bang-relay", **plugin.server.headers}
    manifest = plugin.manifest
    # A whole address keeps its last slash, since some servers redirect without it.
    whole = plugin.settings.get(manifest.api_url.strip("{}"))
    url, headers = (
        whole or plugin.address(manifest.api_url),
        {"User-Agent": "bang-relay", **plugin.headers},
    )
    return applied(credentials(plugin, plugin.secrets), url, headers)


@asynccontextmanager
async def _program(server: ServerEntry, errors: ErrorOutput) -> AsyncIterator[Any]:
    """The SDK gives it only a few harmless variables besides its own."""
    parameters = StdioServerParameters(
        command=server.command, args=list(server.args), env=dict(server.env), cwd=server.cwd
    )
    with open(errors.pipe(), "w") as pipe:  # noqa: ASYNC230
        async with stdio_client(parameters, pipe) as streams:
            pipe.close()  # Only the program holds it now, so its end shows.
            yield streams


@asynccontextmanager
async def _streamable(http: GuardedHttp, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    url, headers = address_of(http.plugin)
    async with (
        http.client(headers=headers, auth=auth) as client,
        streamable_http_client(
            url,
            http_client=client,
            max_sse_event_size=http.limits.reply_bytes,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


def _sse(http: GuardedHttp, auth: httpx2.Auth | None) -> AbstractAsyncContextManager[Any]:
    url, headers = address_of(http.plugin)
    return sse_client(
        url,
        headers,
        httpx_client_factory=http.client,  # type: ignore[arg-type]
        auth=auth,
        max_sse_event_size=http.limits.reply_bytes,
    )
