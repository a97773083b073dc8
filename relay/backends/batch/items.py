"""The items of `!commands each`: written out, or taken from an earlier result."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from relay.assets import Asset
from relay.backends.batch.inner_call import InvalidCallError
from relay.calls.asset_references import references_in, verbatim
from relay.calls.call import Call
from relay.calls.coercion import from_data, is_given
from relay.manifest.catalog import CatalogEntry
from relay.manifest.pointers import PointerError, follow
from relay.names import fold
from relay.replies.list_paths import lists_in
from relay.replies.selection import SelectionError, select
from relay.text import clipped, compact_json, encodable


def items_in(values: Mapping[str, Any], asset: Asset | None, most: int) -> list[dict[str, Any]]:
    written = values["items"]
    try:
        items = (
            follow(
                asset.json(lists_in(values.get("path", "@"))), unquote(written[0].partition("#")[2])
            )
            if asset
            else written
        )
        items = select(values["path"], items) if "path" in values else items
    except SelectionError as error:
        raise InvalidCallError(f"`path` {error}.") from None
    except PointerError as error:
        raise InvalidCallError(f"`items` points to nothing: {error}.") from None
    except ValueError:
        raise InvalidCallError(f"`items` names {asset}, which holds no list.") from None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        example = 'path="[].{id: id}"' if asset else '[{"id":1},{"id":2}]'
        got = clipped(compact_json(items), 200)
        raise InvalidCallError(f"The items must be a list of objects, as with {example}, not {got}")
    if len(items) > most:
        raise InvalidCallError(
            f"There are {len(items):,} items; the most is {most} (limit `items`)."
        )
    found: list[dict[str, Any]] = verbatim(items, () if asset else set(references_in(written)))
    return found


def arguments_of(item: Mapping[str, Any], fixed: Call, entry: CatalogEntry) -> dict[str, Any]:
    arguments = dict(fixed.arguments)
    for name, value in item.items():
        parameter = entry.spellings.get(fold(name))
        if name in arguments:
            raise InvalidCallError(f"`{name}` is both in `call` and in an item; keep one.")
        if not is_given(value, parameter):
            continue
        if parameter:
            value = verbatim(from_data(value, parameter.shape), set(references_in(value)))
        arguments[name] = value
    return arguments


def label_of(item: Mapping[str, Any]) -> str:
    pairs = (f"{clipped(repr(name)[1:-1])}={compact_json(value)}" for name, value in item.items())
    return encodable(clipped(" ".join(pairs), 200)) or "{}"
