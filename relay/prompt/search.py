"""Finds the commands that suit a request."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from relay import extras
from relay.manifest.catalog import Catalog, CatalogEntry

if TYPE_CHECKING:
    from relay.prompt.search_index import SearchIndex


@dataclass(frozen=True)
class Search:
    catalog: Catalog

    def find(self, query: str, limit: int) -> list[CatalogEntry]:
        return self._index.find(query, limit) if self.catalog.manifests else []

    @cached_property
    def _index(self) -> "SearchIndex":
        extras.require("search", "Searching for commands")
        # Imported late: it brings numpy, which a small catalog never needs.
        from relay.prompt.search_index import SearchIndex

        return SearchIndex(list(self.catalog))
