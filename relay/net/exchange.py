"""One request and its reply, bounded in size and time."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from relay.address import Origin, Reach, reach_of, refusal
from relay.limits import size_text
from relay.net.reply import Reply


class OutOfReachError(Exception):
    def __init__(self, needed: Reach) -> None:
        self.needed = needed


class NotSentError(Exception):
    """No connection was made."""


class BrokenError(Exception):
    """The request may have arrived, but no whole answer did."""


@dataclass(frozen=True)
class Failure:
    reason: str
    sent: bool = False
    """Whether the API may have acted on the request."""
    status: int | None = None
    """Known if only the body was lost."""
    dropped: bool = False
    out_of_reach: bool = False
    cut: Reply | None = None
    """The headers, and as much of the body as arrived."""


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
    plugin: str = ""
    certificate: str | None = None
    """Trusted beside the usual authorities, as PEM."""


RawReply = tuple[int, dict[str, str], AsyncIterator[bytes]]
"""The status, the headers by lower-case name, and the decompressed body."""


def joined(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By lower-case name. Cookies get a line each, as their dates hold commas."""
    found: dict[str, str] = {}
    for name, value in headers:
        key = name.lower()
        separator = "\n" if key == "set-cookie" else ", "
        found[key] = found[key] + separator + value if key in found else value
    return found


class Transport(Protocol):
    def open(
        self, hop: Hop, reach: Reach, connect_seconds: float
    ) -> AbstractAsyncContextManager[RawReply]: ...

    async def aclose(self) -> None: ...


async def exchange(
    transport: Transport, hop: Hop, reach: Reach, deadline: Deadline, most: int
) -> Reply | Failure:
    origin, size = hop.origin, 0
    status: int | None = None
    headers: dict[str, str] = {}
    chunks: list[bytes] = []

    def cut_short(reason: str, *, dropped: bool = False) -> Failure:
        cut = Reply(status, hop.url, headers, b"".join(chunks)) if status else None
        return Failure(reason, sent=True, status=status, dropped=dropped, cut=cut)

    # Connecting gives up first, so that a request that never left is known as such.
    connect_seconds = max(deadline.left * 0.9, 0.001)
    try:
        if (needed := reach_of(origin.host)) > reach:
            raise OutOfReachError(needed)
        async with (
            asyncio.timeout_at(deadline.at),
            transport.open(hop, reach, connect_seconds) as answer,
        ):
            status, headers, body = answer
            async for chunk in body:
                chunks.append(chunk[: most - size])
                size += len(chunk)
                if size > most:
                    limit = f"{size_text(most)} (limit `reply_bytes`)"
                    return cut_short(f"The reply is larger than {limit}; ask for less.")
    except OutOfReachError as error:
        return Failure(refusal(origin, error.needed), out_of_reach=True)
    except NotSentError as error:
        return Failure(f"Could not connect to {origin.authority}: {error}.")
    except TimeoutError:
        return cut_short(f"The call timed out after {deadline.seconds:g} s (limit `timeout`).")
    except BrokenError as error:
        reason = f"No complete answer came from {origin.authority}: {error}."
        return cut_short(reason, dropped=status is None)
    return Reply(status, hop.url, headers, b"".join(chunks))
