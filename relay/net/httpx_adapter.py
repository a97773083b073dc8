"""Sends through an httpx transport: an embedder's own, a mock, or an ASGI app."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

import httpx

from relay.address import Reach
from relay.net.exchange import BrokenError, Hop, NotSentError, RawReply, joined


@dataclass(frozen=True)
class HttpxAdapter:
    transport: httpx.AsyncBaseTransport

    @asynccontextmanager
    async def open(self, hop: Hop, reach: Reach, connect_seconds: float) -> AsyncIterator[RawReply]:
        try:
            request = httpx.Request(
                hop.method,
                hop.url,
                headers=[(name.encode(), value.encode()) for name, value in hop.headers.items()],
                content=hop.body,
                extensions={"timeout": {"connect": connect_seconds}},
            )
            async with aclosing(await self.transport.handle_async_request(request)) as response:
                headers = joined(response.headers.multi_items())
                yield response.status_code, headers, response.aiter_bytes()
        except (
            httpx.InvalidURL,
            httpx.ConnectError,
            httpx.ConnectTimeout,
            httpx.PoolTimeout,
        ) as error:
            raise NotSentError(str(error) or "no connection in time") from error
        except httpx.TimeoutException as error:
            raise TimeoutError from error
        except httpx.RequestError as error:
            raise BrokenError(str(error) or "the connection was dropped") from error

    async def aclose(self) -> None:
        """The transport is its owner's to close."""
