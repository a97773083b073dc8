"""Arguments that name an asset: `asset://id`, or `asset://id#/json/pointer`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from relay.assets import SCHEME, Asset, AssetStore, id_of
from relay.calls.coercion import coerce_json
from relay.documents.formats import document_text
from relay.limits import Limits, size_text
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import RESERVED_NAMES
from relay.manifest.pointers import PointerError, follow
from relay.manifest.schemas import Shape
from relay.text import clipped, compact_json

_LOCAL_FILE = re.compile(
    r"(?:[/~]|\.\.?[/\\]|[A-Za-z]:[/\\]|file:|https?://).{0,999}|[\w./\\-]{1,999}\.[A-Za-z]\w{0,4}"
)


class BadReferenceError(Exception):
    """The message is the rest of a sentence that begins with the argument's name."""


class TooManyAssetsError(Exception):
    pass


class Verbatim(str):
    """Text out of a reply. It names no asset, whatever it says."""


def is_reference(value: Any) -> bool:
    is_handle = isinstance(value, str) and value.startswith(SCHEME) and "\n" not in value
    return is_handle and not isinstance(value, Verbatim)


def verbatim(value: Any, keep: Collection[str] = ()) -> Any:
    """The value with no reference in it but those in `keep`."""
    if isinstance(value, list):
        return [verbatim(item, keep) for item in value]
    if isinstance(value, dict):
        return {key: verbatim(item, keep) for key, item in value.items()}
    return Verbatim(value) if is_reference(value) and value not in keep else value


def references_in(value: Any) -> Iterator[str]:
    if is_reference(value):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from references_in(item)


async def named_assets(
    entry: CatalogEntry, references: Iterable[str], user: str, store: AssetStore, limits: Limits
) -> dict[str, Asset] | None:
    """None for the relay's own plugins, to which a handle is a name and not the content."""
    if entry.plugin in RESERVED_NAMES:
        return None
    assets: dict[str, Asset] = {}
    room = limits.asset_bytes
    # Each mention counts, as a short line could expand to gigabytes.
    for key in map(id_of, references):
        if key not in assets and (asset := await store.get(user, key)):
            # A copy, so that the store does not keep what is read out of it.
            assets[key] = replace(asset)
        if key in assets:
            room -= len(assets[key].data)
        if room < 0:
            limit = f"{size_text(limits.asset_bytes)} (limit `asset_bytes`)"
            raise TooManyAssetsError(f"The assets in this call come to more than {limit}.")
    return assets


def resolved(value: Any, shape: Shape, assets: Mapping[str, Asset]) -> Any:
    """Content that comes out of an asset is never searched for references itself."""
    if isinstance(value, list):
        # One value for an array was put in a list, but an asset may hold the whole array.
        if len(value) == 1 and is_reference(value[0]) and "array" not in shape.item.types:
            content = _content(value[0], shape, assets)
            return coerce_json(content if isinstance(content, list) else [content], shape)
        return [resolved(item, shape.item, assets) for item in value]
    if isinstance(value, dict):
        return {key: resolved(item, shape.member(key), assets) for key, item in value.items()}
    if not is_reference(value):
        return str(value) if isinstance(value, Verbatim) else value
    content = _content(value, shape, assets)
    if shape.types - {"null"} == {"string"} and not isinstance(content, str | None):
        return compact_json(content)
    return coerce_json(content, shape)


def as_file(value: Any, name: str, assets: Mapping[str, Asset]) -> Any:
    """A `file` argument is an asset, its own content, or `{name, type, content}` with either."""
    if isinstance(value, list):
        return [as_file(item, name, assets) for item in value]
    fields = value if isinstance(value, dict) else {"content": value}
    content = fields.get("content")
    if (
        fields.keys() - {"name", "type", "content"}
        or not all(isinstance(v, str) for v in fields.values())
        or content is None
    ):
        raise BadReferenceError('must be asset://id, or {"name": …, "type": …, "content": …}')
    if is_reference(content) and "#" not in content:
        asset = _asset(content, assets)
        name, kind, data = asset.name, asset.content_type, asset.data
    elif content is value and re.fullmatch("[a-z2-7]{8}", content):
        raise BadReferenceError(f'must be {SCHEME}{content}, or {{"content": …}} for that text')
    elif content is value and not is_reference(content) and _LOCAL_FILE.fullmatch(content):
        raise BadReferenceError(
            "cannot name a file or address; ask the user to attach it, then give its asset://id"
        )
    else:
        text = resolved(content, Shape({"type": "string"}, {}), assets) or ""
        kind, data = "text/plain", text.encode(errors="replace")
    kind = fields.get("type", kind)
    if not (kind.isascii() and kind.isprintable()):
        raise BadReferenceError("has a `type` that is not a media type")
    return Asset(name=fields.get("name", name), content_type=kind, data=data)


def _asset(reference: str, assets: Mapping[str, Asset]) -> Asset:
    if not (asset := assets.get(id_of(reference))):
        raise BadReferenceError(f"names {clipped(reference)}, which does not exist or has expired")
    return asset


def _content(reference: str, shape: Shape, assets: Mapping[str, Asset]) -> Any:
    asset, pointer = _asset(reference, assets), unquote(reference.partition("#")[2])
    if asset.text is None:
        raise BadReferenceError(f"takes no file, and {asset} is binary")
    if not pointer and ("string" in shape.types or "json" not in asset.content_type):
        text = document_text(asset.data, asset.content_type)
        return asset.data.decode("utf-8-sig", "replace") if text is None else text
    try:
        return follow(asset.value, pointer)
    except PointerError as error:
        raise BadReferenceError(f"points to nothing in {asset.handle}: {error}") from None
    except ValueError as error:
        raise BadReferenceError(f"points into {asset}, which {error}") from None
