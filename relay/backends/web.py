"""The `web` plugin, whose one argument is the whole address."""

from yarl import URL

from relay.address import AddressError, origin_of
from relay.calls.request import Request
from relay.manifest.catalog import CatalogEntry


def page_request(entry: CatalogEntry, address: str) -> Request:
    address = address.strip()
    address = address if "://" in address else f"https://{address}"
    origin_of(address)
    if not address.isprintable():
        raise AddressError("cannot hold a line break or control character")
    return Request(
        plugin=entry.plugin,
        command=entry.name,
        effect="read",
        method="GET",
        url=str(URL(address).with_fragment(None)),
        headers=entry.manifest.headers,
    )
