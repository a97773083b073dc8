"""Where a plugin may connect."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from urllib.parse import urlsplit

from yarl import URL

from relay.errors import RelayError
from relay.wording import worded

IP = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Cloud metadata services that lie outside the link-local ranges.
_METADATA = {ipaddress.ip_address(a) for a in ("fd00:ec2::254", "100.100.100.200", "168.63.129.16")}
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+(?:%.+)?")


class Reach(IntEnum):
    """How far a request may go. Each level includes those before it."""

    PUBLIC = 0
    PRIVATE = 1
    LINK_LOCAL = 2


class AddressError(ValueError):
    """The message is the rest of a sentence about the address."""


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class AllowedHosts:
    """What the operator named with `--allow-host`. No port means every port."""

    hosts: frozenset[tuple[str, int | None]] = frozenset()

    @classmethod
    def parse(cls, entries: Iterable[str]) -> "AllowedHosts":
        return cls(frozenset(map(_allowed_host, entries)))

    def __contains__(self, origin: Origin) -> bool:
        return not self.hosts.isdisjoint({(origin.host, origin.port), (origin.host, None)})


def origin_of(url: str) -> Origin:
    # Without the query, most requests are to an address that was seen before.
    return _origin_of(url.partition("?")[0])


@lru_cache(maxsize=256)
def _origin_of(url: str) -> Origin:
    try:
        # yarl, because the connection is made from its reading of the address.
        parts = URL(url)
        host, port = parts.raw_host, parts.port
    except (ValueError, IndexError):
        raise AddressError("has a malformed host or port") from None
    if parts.scheme not in ("http", "https") or not host or not port:
        raise AddressError("must begin with https:// or http:// and a host")
    if parts.raw_user is not None or parts.raw_password is not None:
        raise AddressError("cannot hold a user name or password")
    if not _HOST.fullmatch(host):
        raise AddressError("has a malformed host")
    return Origin(parts.scheme, host, port)


@lru_cache(maxsize=1024)
def reach_of(host: str) -> Reach:
    """The reach that a host needs, as far as its spelling tells."""
    address = _literal(host)
    if address is None:
        name = host.rstrip(".")
        return Reach.PRIVATE if name.rpartition(".")[2] == "localhost" else Reach.PUBLIC
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_link_local or address in _METADATA:
        return Reach.LINK_LOCAL
    site_local = isinstance(address, ipaddress.IPv6Address) and address.is_site_local
    special = address.is_multicast or address.is_reserved or site_local
    return Reach.PUBLIC if address.is_global and not special else Reach.PRIVATE


def refusal(origin: Origin, needed: Reach) -> str:
    kind = "a link-local" if needed is Reach.LINK_LOCAL else "not a public"
    in_page = "If a plugin needs it, the server's owner can allow it under Permissions."
    advice = worded(
        terminal=f"`--allow-host {origin.authority}` allows it.",
        page=in_page if needed is Reach.PRIVATE else "It cannot be allowed from the web chat.",
    )
    return f"{origin.authority} is {kind} address, so it was not contacted. {advice}"


def refusal_to_user(origin: Origin) -> str:
    advice = "Only a manifest or setting from the server's owner can reach it."
    return f"{origin.authority} is not a public address, so it was not contacted. {advice}"


def private_authority(address: str) -> str:
    """HOST:PORT, for an address that the owner may allow in the web chat."""
    text = address.strip()
    try:
        origin = origin_of(text if "://" in text else f"http://{text}")
    except AddressError as error:
        raise RelayError(f"The address {error}. Write it like http://192.168.1.5:8080.") from None
    if reach_of(origin.host) is Reach.LINK_LOCAL:
        raise RelayError("A link-local address cannot be allowed from the web chat.")
    return origin.authority


def _literal(host: str) -> IP | None:
    try:
        # Resolvers also take spellings such as 127.1 and 0x7f000001.
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None


def _allowed_host(entry: str) -> tuple[str, int | None]:
    text = entry.strip()
    text = f"[{text}]" if text.count(":") > 1 and "[" not in text and "/" not in text else text
    url = text if "://" in text else f"http://{text}"
    try:
        origin = origin_of(url)
    except AddressError:
        raise RelayError(f"`{entry}` cannot be an allowed host; write HOST or HOST:PORT.") from None
    return origin.host, origin.port if "://" in text else urlsplit(url).port
