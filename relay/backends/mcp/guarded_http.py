"""Sends the MCP SDK's HTTP requests through Relay's own transport and its address guard."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass

import httpx2

from relay.address import AddressError, AllowedHosts, origin_of, reach_of, refusal, refusal_to_user
from relay.limits import Limits, size_text
from relay.manifest.plugin import Plugin
from relay.net.exchange import BrokenError, Hop, NotSentError, OutOfReachError, Transport


@dataclass
class Delivery:
    """What became of a request. The SDK's errors do not tell."""

    is_sent: bool = False
    status: int | None = None
    problem: str | None = None


DELIVERY = ContextVar[Delivery | None]("delivery", default=None)


@dataclass(frozen=True)
class GuardedHttp(httpx2.AsyncBaseTransport):
    transport: Transport
    plugin: Plugin
    user: str
    allowed: AllowedHosts
    limits: Limits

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
        reach, was_sent = self.plugin.reach(origin, self.allowed), delivery.is_sent
        try:
            if (needed := reach_of(origin.host)) > reach:
                raise OutOfReachError(needed)
            delivery.is_sent = True
            opening = self.transport.open(hop, reach, self.limits.timeout * 0.9)
            status, answered, body = await stack.enter_async_context(opening)
        except OutOfReachError as error:
            delivery.is_sent = was_sent
            text = refusal(origin, error.needed) if self.plugin.vouches else refusal_to_user(origin)
            raise failed(httpx2.ConnectError, text) from None
        except NotSentError as error:
            delivery.is_sent = was_sent
            text = f"Could not connect to {origin.authority}: {error}."
            raise failed(httpx2.ConnectError, text) from None
        except BrokenError as error:
            raise failed(httpx2.ReadError, f"No complete answer came: {error}.") from None
        if request.method == "POST" or delivery.status is None:
            delivery.status = status
        # The SDK bounds each event of a stream, which as a whole may go on for ever.
        is_stream = answered.get("content-type", "").startswith("text/event-stream")
        stream = _Body(body, stack, None if is_stream else self.limits.reply_bytes, failed)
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
    most: int | None
    failed: Callable[[type[httpx2.RequestError], str], httpx2.RequestError]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            # The transport names a failure as it passes through its context.
            async with self.stack:
                async for chunk in self.chunks:
                    size += len(chunk)
                    if self.most and size > self.most:
                        raise self.failed(httpx2.ReadError, too_large(self.most))
                    yield chunk
        except (BrokenError, NotSentError) as error:
            raise self.failed(httpx2.ReadError, f"No complete answer came: {error}.") from None

    async def aclose(self) -> None:
        await self.stack.aclose()


def too_large(most: int) -> str:
    return f"Its reply is larger than {size_text(most)} (limit `reply_bytes`); ask for less."
