"""Assets: content that a model handles by a short name, without having to read it."""

import base64
import hashlib
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from relay.documents.fields import UnreadableError
from relay.documents.formats import document_text, format_of, read_document
from relay.documents.tree import Path
from relay.limits import size_text
from relay.numbers import read_number
from relay.text import clipped

SCHEME = "asset://"


@dataclass(frozen=True, order=True)
class Provenance:
    """The plugin that some data came from. A name can be used again, so its site counts too."""

    plugin: str
    site: str
    private: bool


@dataclass(frozen=True)
class Label:
    """What a conversation records of an asset."""

    id: str
    name: str
    content_type: str
    size: int

    def __str__(self) -> str:
        about = f"{clipped(self.name)}, {clipped(self.content_type)}, {size_text(self.size)}"
        return f"{SCHEME}{self.id} ({about})"


@dataclass(frozen=True, kw_only=True)
class Asset:
    name: str
    content_type: str
    data: bytes = field(repr=False)
    text: str | None = field(default=None, repr=False)
    """What a model reads of it. None if it is binary, and empty if it `is_unrendered`."""
    description: str = ""
    source: Provenance | None = None
    """None if the user attached it."""

    @cached_property
    def id(self) -> str:
        """From the content, so that keeping the same thing twice costs nothing."""
        plugin = self.source.plugin if self.source else None
        digest = hashlib.sha256(json.dumps([plugin, self.name, self.content_type]).encode())
        digest.update(self.data)
        return base64.b32encode(digest.digest())[:8].decode().lower()

    @property
    def handle(self) -> str:
        return SCHEME + self.id

    @property
    def is_unrendered(self) -> bool:
        """Whether it is large JSON, whose text is made only when it is read."""
        return self.text == "" and self.content_type == "application/json" and bool(self.data)

    @property
    def size(self) -> int:
        return len(self.data) + len(self.text or "")

    @property
    def label(self) -> Label:
        return Label(self.id, self.name, self.content_type, len(self.data))

    def __str__(self) -> str:
        return str(self.label)

    @cached_property
    def value(self) -> Any:
        """`json()`, read once. It lasts as long as this object, and must not be changed."""
        return self.json()

    def json(self, lists: Collection[Path] = ()) -> Any:
        """JSON, XML, CSV or iCalendar as a value. Raises `UnreadableError`, a `ValueError`."""
        text = document_text(self.data, self.content_type)
        if text is None:
            raise UnreadableError("is not text in UTF-8, nor in an encoding that it states")
        if kind := format_of(text, self.content_type, self.name):
            return read_document(text, kind, lists)
        try:
            return json.loads(self.data, parse_float=read_number)
        except RecursionError:
            raise UnreadableError("is nested too deeply") from None
        except ValueError:
            raise UnreadableError("is not JSON, XML or CSV") from None


class AssetStore(Protocol):
    """Keeps each user's assets apart, and drops their oldest to stay within `most_bytes`."""

    async def put(self, user: str, asset: Asset, most_bytes: int) -> None: ...

    async def get(self, user: str, id: str) -> Asset | None: ...


class MemoryAssets:
    def __init__(self) -> None:
        self._by_user: dict[str, dict[str, Asset]] = {}
        self._sizes: dict[str, int] = {}

    async def put(self, user: str, asset: Asset, most_bytes: int) -> None:
        own = self._by_user.setdefault(user, {})
        size = self._sizes.get(user, 0) + asset.size
        if same := own.pop(asset.id, None):
            size -= same.size
        while own and size > most_bytes:
            size -= own.pop(next(iter(own))).size
        own[asset.id], self._sizes[user] = asset, size

    async def get(self, user: str, id: str) -> Asset | None:
        return self._by_user.get(user, {}).get(id)


def file_name(text: str) -> str:
    """The last part of a path, with nothing that could mislead a reader or a file system."""
    name = "".join(filter(str.isprintable, text.replace("\\", "/").rpartition("/")[2]))
    return name.strip(" .")[-200:] or "file"


def with_handles(text: str, attached: Sequence[Asset]) -> str:
    """A person cannot know an id beforehand, so they may write `asset://` and the file's name."""
    for asset in sorted(attached, key=lambda asset: -len(asset.name)):
        text = text.replace(SCHEME + asset.name, asset.handle)
    return text


def as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def id_of(reference: str) -> str:
    return re.split(r"[#\s]", reference.strip().removeprefix(SCHEME), maxsplit=1)[0].lower()
