"""The backend of the `web` plugin, whose one argument is the whole address."""

from collections.abc import Mapping
from typing import Any

from yarl import URL

from relay.address import AddressError, origin_of
from relay.backends.http.backend import HttpBackend
from relay.calls.request import Request
from relay.manifest.catalog import CatalogEntry
from relay.manifest.plugin import Plugin


class WebPageBackend(HttpBackend):
    def plan(self, plugin: Plugin, entry: CatalogEntry, values: Mapping[str, Any]) -> Request:
        address = values["url"].strip()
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
