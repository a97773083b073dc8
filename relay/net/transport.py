"""The default transport. It runs on aiohttp, which needs a fraction of httpx's CPU."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from relay.address import Origin, Reach, reach_of
from relay.net.exchange import BrokenError, Hop, NotSentError, OutOfReachError, RawReply, joined
from relay.net.proxies import Proxies
from relay.net.tls import context_trusting, is_untrusted, tls_reason
from relay.wording import worded

_AT_ONCE = 64


class GuardedResolver(aiohttp.ThreadedResolver):
    """Checks what a name resolves to. The connection then goes to those same addresses."""

    def __init__(self, reach: Reach) -> None:
        super().__init__()
        self._reach = reach

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await super().resolve(host, port, family)
        needed = max((reach_of(address["host"]) for address in addresses), default=Reach.PUBLIC)
        if needed > self._reach:
            raise OutOfReachError(needed)
        return addresses


class PooledTransport:
    def __init__(self) -> None:
        # A pool for each reach, so that no request borrows a connection that it could not open.
        self._sessions: dict[Reach, aiohttp.ClientSession] = {}
        self._proxies = Proxies()
        # Each plugin has its own places, so a slow API holds up no other, even on its host.
        self._places = WeakValueDictionary[tuple[str, Origin], asyncio.Semaphore]()

    @asynccontextmanager
    async def open(self, hop: Hop, reach: Reach, connect_seconds: float) -> AsyncIterator[RawReply]:
        proxy = self._proxies.to(hop.origin)
        if (places := self._places.get(whose := (hop.plugin, hop.origin))) is None:
            places = self._places[whose] = asyncio.Semaphore(_AT_ONCE)
        connect_seconds -= await _take_one(places, connect_seconds)
        # The proxy is the operator's own, wherever it is.
        session = self._session(Reach.LINK_LOCAL if proxy else reach)
        try:
            async with session.request(
                hop.method,
                _exactly(hop.url),
                headers=hop.headers,
                data=hop.body or None,
                allow_redirects=False,
                proxy=proxy,
                # The context is part of a pooled connection's key, so no other trust borrows it.
                ssl=context_trusting(hop.certificate) if hop.certificate else True,
                timeout=aiohttp.ClientTimeout(connect=max(connect_seconds, 0.001)),
            ) as response:
                yield response.status, joined(response.headers.items()), response.content.iter_any()
        except aiohttp.ConnectionTimeoutError as error:
            raise NotSentError("no connection in time") from error
        except aiohttp.ClientConnectorError as error:
            raise NotSentError(_connect_reason(error, hop, proxy)) from error
        except (aiohttp.InvalidURL, aiohttp.ClientHttpProxyError, ValueError) as error:
            raise NotSentError("the address, a header or the proxy was refused") from error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise BrokenError("the reply broke off or was not valid HTTP") from error
        finally:
            places.release()

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self, reach: Reach) -> aiohttp.ClientSession:
        if reach not in self._sessions:
            self._sessions[reach] = aiohttp.ClientSession(
                # Servers often drop an idle connection after 5 s; a write must not race that.
                connector=aiohttp.TCPConnector(
                    resolver=GuardedResolver(reach), keepalive_timeout=4, limit=0
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=["Content-Type"],
                middlewares=[_send_once],
                max_field_size=65536,
            )
        return self._sessions[reach]


async def _take_one(places: asyncio.Semaphore, seconds: float) -> float:
    """Returns how long that took."""
    if not places.locked():
        await places.acquire()
        return 0
    began = time.monotonic()
    try:
        async with asyncio.timeout(seconds):
            await places.acquire()
    except TimeoutError:
        raise NotSentError(f"{_AT_ONCE} other calls are still waiting for it") from None
    return time.monotonic() - began


def _exactly(url: str) -> URL:
    """yarl would undo escapes such as %2E, so it only gets to encode what is not yet ASCII."""
    return URL(url, encoded=url.isascii() and " " not in url)


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp resends a PUT or DELETE whose connection dropped, unless it sees another error."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise BrokenError("the connection was dropped") from error


def _connect_reason(error: aiohttp.ClientConnectorError, hop: Hop, proxy: str | None) -> str:
    if isinstance(cause := error.__cause__, ssl.SSLError):
        reason = tls_reason(cause, error.host)
        if not is_untrusted(cause):
            return reason
        if hop.certificate:
            return f"{reason}, and does not match the one that the operator gave for this plugin"
        ways = worded(
            terminal="for one plugin under [certificates] in relay.toml, "
            "or for all with SSL_CERT_FILE",
            page="in the server's configuration",
        )
        return f"{reason}. The operator can trust it {ways}"
    if proxy:
        return "the proxy that the environment names cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name was not found"
    if hop.origin.scheme == "https" and isinstance(cause, ConnectionResetError):
        return "it hung up during the TLS handshake (is it an http:// address?)"
    return "nothing accepts connections there"
