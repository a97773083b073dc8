"""A link to a next page that no arguments can express, kept as an asset for `!assets next`."""

from dataclasses import dataclass

from relay.assets import Asset, Provenance
from relay.calls.call import Call
from relay.text import compact_json

_MEDIA_TYPE = "application/vnd.relay.page-link+json"


@dataclass(frozen=True)
class PageLink:
    """A model handles only the asset's id, so it cannot add to what the API linked to."""

    call: Call
    url: str

    def asset(self, source: Provenance) -> Asset:
        call = self.call
        data = compact_json([call.plugin, call.command, call.arguments, self.url]).encode()
        return Asset(name="next-page", content_type=_MEDIA_TYPE, data=data, source=source)

    @classmethod
    def of(cls, asset: Asset | None) -> "PageLink | None":
        if asset is None or asset.content_type != _MEDIA_TYPE:
            return None
        try:
            plugin, command, arguments, url = asset.json()
            return cls(Call(str(plugin), str(command), dict(arguments)), str(url))
        except (ValueError, TypeError):
            return None
