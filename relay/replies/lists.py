"""Lists as assets, and whether one holds all of its list."""

from dataclasses import replace
from typing import Any

from relay.assets import Asset
from relay.replies.compact import render
from relay.replies.output import Output
from relay.text import compact_json

FEWEST_KEPT = 10
"""A model copies a shorter list in fewer tokens than a handle would cost in every result."""
PART = "This covers only part of the list"


def json_asset(value: Any, like: Asset) -> Asset:
    data = compact_json(value).encode(errors="replace")
    return replace(like, content_type="application/json", data=data, text=render(value))


def records_in(value: Any) -> int:
    """The length of its longest list of objects, at the top or one level down."""
    lists = value.values() if isinstance(value, dict) else [value]
    sizes = (len(one) for one in lists if isinstance(one, list) and one and type(one[0]) is dict)
    return max(sizes, default=0)


def as_part(output: Output, count: int | None, total: int | None, advice: str = "") -> Output:
    """The mark is in the asset's description, which every asset store keeps."""
    if not output.whole:
        return output
    amount = "one page" if count is None else f"{count:,} item{'' if count == 1 else 's'}"
    amount += "" if total is None else f" of {total:,}"
    whole = replace(output.whole, description=f"{PART}: {amount}. {advice}".strip())
    files = [whole if file is output.whole else file for file in output.files]
    return replace(output, whole=whole, files=files)


def extent_of(asset: Asset | None) -> str:
    """What must be said before any answer from it. Empty if the list is whole."""
    return asset.description if asset and asset.description.startswith(PART) else ""
