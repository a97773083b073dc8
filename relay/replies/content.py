"""A reply's body as a value, and that value as the manifest wants it shown."""

import base64
import mimetypes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from relay.assets import Asset, as_text, file_name
from relay.documents.formats import document_text, stated_format
from relay.manifest.model import Response
from relay.manifest.source import deeper_than
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.replies.compact import render
from relay.replies.hiding import without
from relay.replies.html import MainText
from relay.replies.lists import records_in
from relay.replies.selection import SelectionError, select
from relay.text import compact_json, read_json

_DEEPEST = 100
_STRUCTURED_LINES = ("ndjson", "jsonl", "json-seq")


class NotJson:
    pass


@dataclass
class Shown:
    """`whole` is what is kept if the text is cut. `files` were found inside it."""

    text: str
    whole: Asset
    files: list[Asset] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    items: int = 0
    is_empty: bool = False


def value_of(reply: Reply, mask: Mask, *, expected: bool) -> Any:
    """The JSON in a reply, or `NotJson`. If it is `expected`, any media type will do."""
    if reply.text is None or not (expected or "json" in reply.media_type):
        return NotJson
    text = mask(reply.text, in_base64=False)  # What is in base64 is masked once it is decoded.
    try:
        if any(word in reply.media_type for word in _STRUCTURED_LINES):
            text = "[" + ",".join(filter(str.strip, text.split("\n"))) + "]"
        value = read_json(text)
    except (ValueError, RecursionError):
        return NotJson
    may_be_deep = text.count("[") + text.count("{") > _DEEPEST
    return NotJson if may_be_deep and deeper_than(value, _DEEPEST) else value


def show_json(
    value: Any,
    rules: Response,
    selection: str | None,
    empty: str | None,
    like: Asset,
    mask: Mask,
    is_encoded: bool,
) -> Shown:
    """Only a reply that `is_encoded` may say that a part of it is in base64."""
    files: list[Asset] = []
    notes = []

    def decode(holder: dict[str, Any], text: str) -> str:
        data = base64.b64decode("".join(text.split()), validate=True)
        if (readable := as_text(data)) is not None:
            return mask(readable)
        name = file_name(mask(str(holder.get("name") or like.name)))
        files.append(file := file_asset(mask.data(data), name, None, like))
        return str(file)

    value = _decoded(value, rules.base64, decode) if is_encoded or rules.base64 else value
    value = without(rules.hide, value)
    if selection:
        try:
            chosen = select(selection, value)
        except SelectionError as error:
            notes.append(f"The plugin's selection {error}, so this is the whole reply.")
        else:
            if chosen is not None or (empty and not _has_items(value)):
                value = chosen
            else:
                # A reply that has strayed from its manifest is better shown than lost.
                notes.append("The plugin's selection found nothing, so this is the whole reply.")
    data = (value if isinstance(value, str) else compact_json(value)).encode(errors="replace")
    kind = "text/plain" if isinstance(value, str) else "application/json"
    text = empty if empty and value in (None, "", [], {}) else mask(render(value))
    whole = replace(like, content_type=kind, data=mask.data(data), text=text)
    return Shown(text, whole, files, notes, records_in(value))


def show_other(
    reply: Reply, like: Asset, mask: Mask, main_text: Callable[[str | bytes, str], MainText]
) -> Shown:
    kind = mask(reply.headers.get("content-type", "")).partition(";")[0].strip().lower()
    if reply.text is None:
        file = file_asset(mask.data(reply.body), like.name, kind, like)
        return Shown(str(file), file, [file])
    text = mask(reply.text)
    # Where the text held a secret, the bytes may hold it in any character set.
    data = mask.data(reply.body) if text == reply.text else text.encode()
    whole = replace(like, content_type=kind or "text/plain", data=data, text=text)
    if kind in ("text/html", "application/xhtml+xml"):
        # Without a charset in the header, the page itself names one.
        page = text if "charset" in reply.headers.get("content-type", "").lower() else whole.data
        main = main_text(page, reply.url)
        text = mask(main.text)
        return Shown(text, replace(whole, text=text), is_empty=main.is_empty)
    return Shown(text, whole, is_empty=not text.strip())


def file_asset(data: bytes, name: str, content_type: str | None, like: Asset) -> Asset:
    if content_type in (None, "", "application/octet-stream"):
        content_type = mimetypes.guess_type(name)[0]
    kind = content_type or "application/octet-stream"
    text = as_text(data)
    if text is None and stated_format(kind, name):
        text = document_text(data, kind)
    return replace(like, name=name, content_type=kind, data=data, text=text)


def _decoded(value: Any, names: list[str], decode: Callable[[dict[str, Any], str], str]) -> Any:
    if isinstance(value, list):
        return [_decoded(item, names, decode) for item in value]
    if not isinstance(value, dict):
        return value
    plain = {
        k: _decoded(v, names, decode) if type(v) in (dict, list) else v for k, v in value.items()
    }
    # `{"encoding": "base64", "content": …}` is how most APIs say it.
    marks = [key for key in ("encoding", "format") if value.get(key) == "base64"]
    for name in [*names, "content"] if marks else names:
        if isinstance(value.get(name), str):
            with suppress(ValueError):
                plain[name] = decode(value, value[name])
                plain = {key: member for key, member in plain.items() if key not in marks}
    return plain


def _has_items(value: Any) -> bool:
    return (
        any(map(_has_items, value.values()))
        if isinstance(value, dict)
        else bool(isinstance(value, list) and value)
    )
