"""A reply's body as a value, and that value as the manifest wants it shown."""

import base64
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from relay.assets import Asset, as_text, file_name
from relay.documents.formats import document_text, stated_format
from relay.manifest.model import Response
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.replies.compact import render
from relay.replies.hiding import without
from relay.replies.html import MainText
from relay.replies.lists import records_in
from relay.replies.selection import SelectionError, select
from relay.text import compact_json, read_json

_DEEPEST = 100
_LARGE_BYTES = 500_000
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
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
        if _has_lines(reply):
            text = "[" + ",".join(filter(str.strip, text.split("\n"))) + "]"
        value = read_json(text)
    except (ValueError, RecursionError):
        return NotJson
    return NotJson if _is_too_deep(text) else value


def _has_lines(reply: Reply) -> bool:
    return any(word in reply.media_type for word in _STRUCTURED_LINES)


def _is_too_deep(json_text: str) -> bool:
    """By its brackets, since a walk through the value would cost more than decoding it."""
    if len(json_text) <= 2 * _DEEPEST:
        return False
    data = json_text.encode(errors="replace")
    if b"\\" in data:
        data = re.sub(rb'\\[\\"]', b"", data)
    marks = data.translate(_AS_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(_DEEPEST):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def large_json(reply: Reply) -> bytes | None:
    """The body of a reply in JSON, if writing its value out again would be slow."""
    if len(reply.body) < _LARGE_BYTES or reply.text is None or _has_lines(reply):
        return None
    return reply.text.encode(errors="replace")


def show_json(
    value: Any,
    rules: Response,
    selection: str | None,
    empty: str | None,
    like: Asset,
    mask: Mask,
    is_encoded: bool,
    *,
    written: bytes | None = None,
    enough: int | None = None,
) -> Shown:
    """Only a reply that `is_encoded` may say that a part of it is in base64.

    `written` is the value as JSON, if that is at hand. Of a large value, only `enough` characters
    are rendered.
    """
    original = value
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
    is_text = isinstance(value, str)
    if written and value is original and not is_text and mask.data(written) == written:
        data = masked = written
    else:
        data = (value if is_text else compact_json(value)).encode(errors="replace")
        masked = mask.data(data)
    # The rest will be rendered from the data, so that must still be this very value.
    if is_text or len(data) < _LARGE_BYTES or masked != data:
        enough = None
    text = empty if empty and value in (None, "", [], {}) else mask(render(value, enough))
    kind = "text/plain" if is_text else "application/json"
    whole = replace(like, content_type=kind, data=masked, text=text if enough is None else "")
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
