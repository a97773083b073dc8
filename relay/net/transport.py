"""The default transport: httpx's interface on aiohttp, which needs a fraction of the CPU."""

import socket
from collections.abc import AsyncIterator
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import httpx
from aiohttp.abc import ResolveResult
from yarl import URL

from relay.core.address import Reach, reach_of
from relay.net.exchange import OutOfReachError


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


class PooledTransport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        # A pool for each reach, so that no request borrows a connection that it could not open.
        self._sessions: dict[Reach, aiohttp.ClientSession] = {}
        self._proxies = getproxies_environment()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = URL(str(request.url), encoded=True)
        proxy = self._proxy_for(url)
        # The proxy is the operator's own, wherever it is.
        reach = Reach.LINK_LOCAL if proxy else request.extensions["reach"]
        try:
            response = await self._session(reach).request(
                request.method,
                url,
                headers=request.headers.multi_items(),
                data=request.content or None,
                allow_redirects=False,
                proxy=proxy,
                timeout=aiohttp.ClientTimeout(connect=request.extensions["timeout"]["connect"]),
            )
        except aiohttp.ConnectionTimeoutError as error:
            raise httpx.ConnectTimeout("no connection in time") from error
        except aiohttp.ClientConnectorError as error:
            raise httpx.ConnectError(_connect_reason(error)) from error
        except (aiohttp.InvalidURL, aiohttp.ClientHttpProxyError, UnicodeError) as error:
            raise httpx.ConnectError("the address or the proxy was refused") from error
        except aiohttp.ClientError as error:
            raise httpx.RemoteProtocolError("the reply was not valid HTTP") from error
        # aiohttp has decompressed the body, a little at a time; httpx must not try again.
        headers = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx.Response(response.status, headers=headers, stream=_Body(response))

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self, reach: Reach) -> aiohttp.ClientSession:
        if reach not in self._sessions:
            self._sessions[reach] = aiohttp.ClientSession(
                # Servers often drop an idle connection after 5 s; a write must not race that.
                connector=aiohttp.TCPConnector(
                    resolver=GuardedResolver(reach), keepalive_timeout=4, limit=0, limit_per_host=64
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=["Content-Type"],
                middlewares=[_send_once],
                max_field_size=65536,
            )
        return self._sessions[reach]

    def _proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme)
        if not proxy or reach_of(url.raw_host or "") is not Reach.PUBLIC:
            return None
        if proxy_bypass_environment(f"{url.raw_host}:{url.port}", self._proxies):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp resends a PUT or DELETE whose connection dropped, unless it sees another error."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise httpx.ReadError("the connection was dropped") from error


def _connect_reason(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name was not found"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted (SSL_CERT_FILE names a file of trusted ones)"
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS failed (is it an http:// address?)"
    return "nothing accepts connections there"


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while chunk := await self._response.content.readany():
                yield chunk
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise httpx.ReadError("the reply broke off or was damaged") from error

    async def aclose(self) -> None:
        self._response.release()
