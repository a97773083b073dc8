"""Sends the MCP SDK's HTTP requests through Relay's own transport and its address guard."""

import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import httpx2

from relay.address import AddressError, Origin, Reach, origin_of, reach_of, refusal, refusal_to_user
from relay.backends.mcp.servers import Network
from relay.limits import size_text
from relay.manifest.plugin import Plugin
from relay.net.exchange import BrokenError, Hop, NotSentError, OutOfReachError


@dataclass
class Delivery:
    """What became of a request. The SDK's errors do not tell."""

    is_call: bool = False
    is_sent: bool = False
    is_accepted: bool = False
    """The server took the call, so no later refusal means that nothing was done."""
    status: int | None = None
    location: str = ""
    problem: str | None = None
    denial: str | None = None
    """Why the user's sign-in does not serve, and what to do."""


DELIVERY = ContextVar[Delivery | None]("delivery", default=None)

# The SDK logs a traceback, with the server's own text, for each line of noise.
for _name in ("stdio", "sse", "streamable_http", "client", "subscriptions", "oauth"):
    logging.getLogger(f"mcp.client.{_name}").addFilter(lambda _: not DELIVERY.get())
for _name in ("client", "httpx2", "mcp.shared.jsonrpc_dispatcher"):
    logging.getLogger(_name).addFilter(lambda _: not DELIVERY.get())


@contextmanager
def reporting(delivery: Delivery) -> Iterator[None]:
    """Requests that are sent within it report to `delivery`, and the SDK logs nothing."""
    before = DELIVERY.set(delivery)
    try:
        yield
    finally:
        DELIVERY.reset(before)


@dataclass(frozen=True)
class GuardedHttp(httpx2.AsyncBaseTransport):
    plugin: Plugin
    user: str
    network: Network

    def refusal(self, origin: Origin, needed: Reach) -> str:
        return refusal(origin, needed) if self.plugin.vouches else refusal_to_user(origin)

    def client(self, **options: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(transport=self, trust_env=False, **options)  # type: ignore[arg-type]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        delivery, stack = DELIVERY.get() or Delivery(), AsyncExitStack()

        def failed(kind: type[httpx2.RequestError], problem: str) -> httpx2.RequestError:
            delivery.problem = problem
            return kind(problem, request=request)

        try:
            origin = origin_of(str(request.url))
        except AddressError as error:
            raise failed(httpx2.ConnectError, f"An address that it named {error}.") from None
        # The transport sets these itself.
        own = ("host", "content-length", "accept-encoding", "connection")
        headers = {name: value for name, value in request.headers.items() if name not in own}
        # Each user's open streams take places of their own.
        whose = f"{self.plugin.name} {self.user}"
        content, trusted = await request.aread(), self.plugin.certificate
        hop = Hop(request.method, str(request.url), origin, headers, content, whose, trusted)
        network, was_sent = self.network, delivery.is_sent
        reach = self.plugin.reach(origin, network.allowed)
        try:
            if (needed := reach_of(origin.host)) > reach:
                raise OutOfReachError(needed)
            delivery.is_sent = True
            opening = network.transport.open(hop, reach, network.limits.timeout * 0.9)
            status, answered, body = await stack.enter_async_context(opening)
        except OutOfReachError as error:
            delivery.is_sent = was_sent
            raise failed(httpx2.ConnectError, self.refusal(origin, error.needed)) from None
        except NotSentError as error:
            delivery.is_sent = was_sent
            text = f"Could not connect to {origin.authority}: {error}."
            raise failed(httpx2.ConnectError, text) from None
        except BrokenError as error:
            raise failed(httpx2.ReadError, f"No complete answer came: {error}.") from None
        if request.method == "POST" or delivery.status is None:
            delivery.status, delivery.location = status, answered.get("location", "")
            delivery.is_accepted |= delivery.is_call and status < 300
        is_stream = answered.get("content-type", "").startswith("text/event-stream")
        stream = _Body(body, stack, network.limits.reply_bytes, is_stream, failed)
        plain = [
            (name, value.encode(errors="replace"))
            for name, value in answered.items()
            if name not in ("content-encoding", "set-cookie")
        ]
        return httpx2.Response(status, headers=[(n.encode(), v) for n, v in plain], stream=stream)


@dataclass
class _Body(httpx2.AsyncByteStream):
    chunks: AsyncIterator[bytes]
    stack: AsyncExitStack
    most: int
    is_stream: bool
    """A stream may go on for ever, so the limit holds for each line. The SDK bounds each event."""
    failed: Callable[[type[httpx2.RequestError], str], httpx2.RequestError]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            # The transport names a failure as it passes through its context.
            async with self.stack:
                async for chunk in self.chunks:
                    sizes = list(map(len, chunk.split(b"\n") if self.is_stream else [chunk]))
                    sizes[0] += size
                    size = sizes[-1]
                    if max(sizes) > self.most:
                        raise self.failed(httpx2.ReadError, too_large(self.most))
                    yield chunk
        except (BrokenError, NotSentError) as error:
            raise self.failed(httpx2.ReadError, f"No complete answer came: {error}.") from None

    async def aclose(self) -> None:
        await self.stack.aclose()


def too_large(most: int) -> str:
    return f"Its reply is larger than {size_text(most)} (limit `reply_bytes`); ask for less."
