"""Sends a plugin's request: credentials, redirects and retries, within one deadline."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING
from urllib.parse import urldefrag, urljoin

from relay import extras
from relay.address import AddressError, AllowedHosts, Reach, origin_of, refusal_to_user
from relay.calls.request import Request
from relay.limits import Limits
from relay.manifest.plugin import Plugin
from relay.net.credentials import Credential, applied, credentials
from relay.net.exchange import Deadline, Failure, Hop, RawReply, Transport, exchange
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.net.session import LoginSession
from relay.text import clipped

if TYPE_CHECKING:
    import httpx

_REDIRECTS = 5
_RETRIES = 2
_FIRST_WAIT = 0.25
_DEFAULT_HEADERS = {"User-Agent": "bang-relay"}
_HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "user-agent")


class Client:
    def __init__(
        self, transport: Transport, allowed: AllowedHosts, limits: Limits, mask: Mask
    ) -> None:
        self._transport, self._allowed, self._limits, self._mask = transport, allowed, limits, mask

    async def send(
        self,
        plugin: Plugin,
        request: Request,
        deadline: Deadline,
        secrets: Mapping[str, str] | None = None,
        *,
        session: LoginSession | None = None,
        stops: Callable[[Reply], bool] = lambda _: False,
    ) -> Reply | Failure:
        """`secrets` stand in for the plugin's own. A redirect that `stops` is not followed."""
        secrets = plugin.secrets if secrets is None else secrets
        read = request.effect == "read"
        named = {name.lower() for name in request.headers}
        headers = {k: v for k, v in _DEFAULT_HEADERS.items() if k.lower() not in named}
        headers.update(request.headers)
        hop = Hop(
            request.method,
            request.url,
            origin_of(request.url),
            headers,
            request.body,
            request.plugin,
            plugin.certificate,
        )
        keys = credentials(plugin, secrets)
        if (keys or session) and hop.origin != plugin.home:
            keys, session = [], None
        for _ in range(_REDIRECTS + 1):
            reply = await self._attempts(plugin, _signed(hop, keys), session, deadline, retry=read)
            if isinstance(reply, Failure) or not reply.is_redirect or stops(reply):
                return reply if read else _after_write(reply, hop, request)
            following = self._redirected(hop, reply, keys, read=read)
            if isinstance(following, Failure):
                return following
            if following.origin != hop.origin:
                keys, session = [], None
            hop = following
        return Failure(f"The API redirected more than {_REDIRECTS} times.", sent=not read)

    async def _exchange(
        self, hop: Hop, reach: Reach, session: LoginSession | None, deadline: Deadline
    ) -> Reply | Failure:
        most = self._limits.reply_bytes
        if session is None:
            return await exchange(self._transport, hop, reach, deadline, most)
        url, headers = session.sign(hop.url, hop.headers)
        signed, sent = replace(hop, url=url, headers=headers), session.secrets()
        reply = await exchange(self._transport, signed, reach, deadline, most)
        if answer := reply.cut if isinstance(reply, Failure) else reply:
            session.hear(answer.headers)
        self._mask.learn(f"{hop.plugin} {session.owner}", *sent, *session.secrets())
        return reply

    async def _attempts(
        self,
        plugin: Plugin,
        hop: Hop,
        session: LoginSession | None,
        deadline: Deadline,
        *,
        retry: bool,
    ) -> Reply | Failure:
        reach = plugin.reach(hop.origin, self._allowed)
        attempt = 0
        while True:
            reply = await self._exchange(hop, reach, session, deadline)
            if isinstance(reply, Failure) and reply.out_of_reach and not plugin.vouches:
                return Failure(refusal_to_user(hop.origin))
            wait = _wait(reply, attempt) if retry and attempt < _RETRIES else None
            if wait is None or wait >= deadline.left:
                return reply
            await asyncio.sleep(wait)
            attempt += 1

    def _redirected(
        self, hop: Hop, reply: Reply, keys: list[Credential], *, read: bool
    ) -> Hop | Failure:
        if "location" not in reply.headers:
            return Failure(f"{reply.status_line}, without an address to go to.")
        try:
            url = urldefrag(urljoin(hop.url, reply.headers["location"])).url
            origin = origin_of(url)
        except (AddressError, ValueError):
            return Failure(f"{reply.status_line}, to an address that cannot be used.")
        for key in keys:
            url = key.removed_from(url)
        elsewhere = origin != hop.origin
        # 301 and 302 leave open whether a write was done; 303 says that it was.
        if not read and (elsewhere or reply.status < 303):
            where = clipped(self._mask(url), 200)
            reason = f"The API redirects to {where}, which a write does not follow."
            return Failure(f"{reply.status_line}. {reason}", reply.status == 302, reply.status)
        if elsewhere and self._mask(url) != url:
            return Failure(f"The redirect to {origin.authority} would carry a secret there.")
        kept = {
            k: v for k, v in hop.headers.items() if not elsewhere or k.lower() in _HARMLESS_HEADERS
        }
        hop = replace(hop, url=url, origin=origin, headers=kept)
        if reply.status == 303 or (reply.status < 303 and hop.method == "POST"):
            kept = {k: v for k, v in kept.items() if k.lower() != "content-type"}
            hop = replace(hop, method="GET", body=b"", headers=kept)
        return hop


class DefaultTransport:
    """Loads aiohttp with the first request. Checking a manifest or printing a prompt needs none."""

    def __init__(self) -> None:
        self._pooled: Transport | None = None

    def open(
        self, hop: Hop, reach: Reach, connect_seconds: float
    ) -> AbstractAsyncContextManager[RawReply]:
        if self._pooled is None:
            from relay.net.transport import PooledTransport

            self._pooled = PooledTransport()
        return self._pooled.open(hop, reach, connect_seconds)

    async def aclose(self) -> None:
        if self._pooled:
            await self._pooled.aclose()


def adapted(transport: "httpx.AsyncBaseTransport") -> Transport:
    extras.require("apps", "An httpx transport")
    # Imported late: only those who bring an httpx transport need httpx.
    from relay.net.httpx_adapter import HttpxAdapter

    return HttpxAdapter(transport)


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    try:
        return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(value)) else None
    except (ValueError, OverflowError):
        return None


def _wait(reply: Reply | Failure, attempt: int) -> float | None:
    """Seconds until a read is worth trying again."""
    if isinstance(reply, Failure):
        return 0 if reply.dropped and not attempt else None
    if reply.status not in (429, 503):
        return None
    asked = retry_after(reply.headers)
    return _FIRST_WAIT * 2.0**attempt if asked is None else asked


def _signed(hop: Hop, keys: list[Credential]) -> Hop:
    if not keys:
        return hop
    url, headers = applied(keys, hop.url, hop.headers)
    return Hop(hop.method, url, hop.origin, headers, hop.body, hop.plugin, hop.certificate)


def _after_write(reply: Reply | Failure, hop: Hop, request: Request) -> Reply | Failure:
    """After a 303 the write is done, whatever becomes of the page that it pointed to."""
    if hop.method == request.method:
        return reply
    # The address may be the only place where the id of what was made is given.
    location = {"location": hop.url}
    if isinstance(reply, Reply) and reply.ok:
        return replace(reply, headers={**location, **reply.headers})
    reason = reply.reason if isinstance(reply, Failure) else reply.status_line
    cut = Reply(303, request.url, location, b"")
    return Failure(f"Its result page could not be read: {reason}", sent=True, status=303, cut=cut)
