"""What an API answered."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from functools import cached_property, lru_cache
from http.client import responses
from urllib.parse import unquote, urlsplit

from relay.assets import file_name

_TEXTUAL = re.compile(r"text/|.*\b(?:(?:nd)?jsonl?|xml|yaml|javascript|graphql|toml|urlencoded)\b")
# Python also has codecs such as `zip` and `idna`, which a server must not get to choose.
_CHARSETS = ("utf-", "iso", "cp", "euc", "shift", "gb", "big5", "koi8", "mac", "tis")


@dataclass(frozen=True)
class Reply:
    status: int
    url: str
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @cached_property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def status_line(self) -> str:
        return status_line(self.status)

    @property
    def file_name(self) -> str:
        name = None
        if disposition := self.headers.get("content-disposition"):
            header = Message()
            header["content-disposition"] = disposition
            name = header.get_filename()
        return file_name(name) if name else _name_in(self.url.partition("?")[0])

    @cached_property
    def text(self) -> str | None:
        """None for a binary body."""
        if not _TEXTUAL.match(self.media_type) and (self.media_type or b"\0" in self.body):
            return None
        return self.body.decode(
            _charset(self.headers.get("content-type", "")), "replace"
        ).removeprefix("\ufeff")


@lru_cache(maxsize=256)
def _name_in(url: str) -> str:
    return file_name(unquote(urlsplit(url).path.rstrip("/")))


def status_line(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()


@lru_cache(maxsize=256)
def _charset(content_type: str) -> str:
    header = Message()
    header["content-type"] = content_type
    try:
        name = codecs.lookup(header.get_content_charset("utf-8")).name
    except (LookupError, ValueError):
        return "utf-8"
    return name if name.startswith(_CHARSETS) else "utf-8"
