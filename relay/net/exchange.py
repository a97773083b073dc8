"""One request and its reply, bounded in size and time."""

import asyncio
import codecs
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from relay.core.address import Origin, Reach, reach_of, refusal
from relay.core.limits import size_text
from relay.core.reply import Reply


class OutOfReachError(Exception):
    def __init__(self, needed: Reach) -> None:
        self.needed = needed


@dataclass(frozen=True)
class Failure:
    reason: str
    sent: bool = False
    """Whether the API may have acted on the request."""
    status: int | None = None
    """Known if only the body was lost."""
    dropped: bool = False


@dataclass(frozen=True)
class Deadline:
    seconds: float
    at: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(seconds, asyncio.get_running_loop().time() + seconds)

    @property
    def left(self) -> float:
        return self.at - asyncio.get_running_loop().time()


@dataclass(frozen=True)
class Hop:
    method: str
    url: str
    origin: Origin
    headers: Mapping[str, str]
    body: bytes


async def exchange(
    transport: httpx.AsyncBaseTransport, hop: Hop, reach: Reach, deadline: Deadline, most: int
) -> Reply | Failure:
    authority, status = hop.origin.authority, None
    try:
        if (needed := reach_of(hop.origin.host)) > reach:
            raise OutOfReachError(needed)
        request = httpx.Request(
            hop.method,
            hop.url,
            headers=[(name.encode(), value.encode()) for name, value in hop.headers.items()],
            content=hop.body,
            # Connecting gives up first, so that a request that never left is known as such.
            extensions={"reach": reach, "timeout": {"connect": max(deadline.left * 0.9, 0.001)}},
        )
        async with asyncio.timeout_at(deadline.at):
            response = await transport.handle_async_request(request)
            status = response.status_code
            body = await _read(response, most)
    except OutOfReachError as error:
        return Failure(refusal(hop.origin, error.needed))
    except httpx.InvalidURL as error:
        return Failure(f"The address cannot be used: {error}.")
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
        return Failure(f"Could not connect to {authority}: {error}.")
    except (TimeoutError, httpx.TimeoutException):
        reason = f"The call timed out after {deadline.seconds:g} s (limit `timeout`)."
        return Failure(reason, sent=True, status=status)
    except httpx.RequestError as error:
        reason = f"No complete answer came from {authority}: {error}."
        return Failure(reason, sent=True, status=status, dropped=status is None)
    if body is None:
        reason = f"The reply is larger than {size_text(most)} (limit `reply_bytes`); ask for less."
        return Failure(reason, sent=True, status=status)
    return Reply(status, hop.url, dict(response.headers.items()), body, _encoding(response))


async def _read(response: httpx.Response, most: int) -> bytes | None:
    chunks, size = [], 0
    try:
        async for chunk in response.aiter_bytes():
            size += len(chunk)
            if size > most:
                return None
            chunks.append(chunk)
    finally:
        await response.aclose()
    return b"".join(chunks)


def _encoding(response: httpx.Response) -> str:
    """Python also has codecs such as `zip` and `idna`, which a server must not get to choose."""
    name = codecs.lookup(response.encoding or "utf-8").name
    return name if name.startswith(_CHARSETS) else "utf-8"


_CHARSETS = ("utf-", "iso", "cp", "euc", "shift", "gb", "big5", "koi8", "mac", "tis")
