"""Lists as assets, and whether one holds all of its list."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from relay.assets import Asset
from relay.documents.table import ResultTable, table_of
from relay.replies.compact import render
from relay.replies.output import Output
from relay.text import compact_json

FEWEST_KEPT = 10
"""A model copies a shorter list in fewer tokens than a handle would cost in every result."""
PART = "This covers only part of the list"
_LARGEST_TABLE = 2_000_000
_STORED_ROWS = 100
_STORED_CHARS = 50_000


def json_asset(value: Any, like: Asset) -> Asset:
    data = compact_json(value).encode(errors="replace")
    return replace(like, content_type="application/json", data=data, text=render(value))


def records_in(value: Any) -> int:
    """The length of its longest list of objects, at the top or one level down."""
    lists = value.values() if isinstance(value, dict) else [value]
    sizes = (len(one) for one in lists if isinstance(one, list) and one and type(one[0]) is dict)
    return max(sizes, default=0)


def whole_table(asset: Asset) -> ResultTable | None:
    try:
        table = table_of(asset.json())
    except ValueError:
        return None
    # What follows the first sentence is advice for the model.
    note = extent_of(asset).partition(". ")[0].removesuffix(".")
    return replace(table, asset=asset.id, note=note) if table else None


def first_rows(asset: Asset) -> ResultTable | None:
    """As much of its table as a conversation stores. The asset has the rest."""
    # A larger reply is not read again for a table that nobody may look at.
    if len(asset.data) > _LARGEST_TABLE or not (table := whole_table(asset)):
        return None
    sizes = accumulate(sum(map(len, row)) + len(row) for row in table.rows[:_STORED_ROWS])
    return replace(table, rows=table.rows[: sum(size <= _STORED_CHARS for size in sizes)])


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
