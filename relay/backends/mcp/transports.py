"""The ways to reach one MCP server, in the order in which they are tried."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import httpx2
from mcp.client.oauth import OAuthError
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


@asynccontextmanager
async def watched(way: Way, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    async with way.open() as (reading, writing):
        yield _WatchedStream(reading, on_end), writing


def address_of(plugin: Plugin) -> tuple[str, dict[str, str]]:
    """With the headers. Both may hold a secret."""
    manifest, server = plugin.manifest, plugin.server
    # A whole address keeps its last slash, since some servers redirect without it.
    whole = server.url if server else plugin.settings.get(manifest.api_url.strip("{}"))
    url = whole or plugin.address(manifest.api_url)
    headers = {"User-Agent": "bang-relay", **(server.headers if server else plugin.headers)}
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
            max_sse_event_size=http.network.limits.reply_bytes,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


def _sse(http: GuardedHttp, auth: httpx2.Auth | None) -> AbstractAsyncContextManager[Any]:
    url, headers = address_of(http.plugin)
    return sse_client(
        url,
        headers,
        httpx_client_factory=partial(_SseClient, transport=http, trust_env=False),
        auth=auth,
        max_sse_event_size=http.network.limits.reply_bytes,
    )


class _SseClient(httpx2.AsyncClient):
    """After a failed POST the SDK would send nothing more, and leave every caller waiting.

    `OAuthError` is its one public exception that fails only the request.
    """

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method != "POST":
            return await super().send(request, **options)
        try:
            response = await super().send(request, **options)
        except httpx2.RequestError:
            raise OAuthError from None
        onward = response.next_request if response.status_code in (307, 308) else None
        is_followed = onward and onward.url.origin == request.url.origin
        if response.is_success or is_followed:
            return response
        await response.aclose()
        raise OAuthError


class _WatchedStream:
    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream, self._on_end = stream, on_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aenter__(self) -> None:
        await self._stream.__aenter__()

    async def __aexit__(self, *error: object) -> None:
        self._on_end()
        await self._stream.__aexit__(*error)
