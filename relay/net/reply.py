"""What an API answered."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from functools import cached_property, lru_cache
from http.client import responses
from urllib.parse import unquote, urlsplit

from relay.assets import file_name
from relay.documents.charsets import encoding_of

_TEXTUAL = re.compile(
    r"text/|.*\b(?:(?:nd)?jsonl?|xml|csv|yaml|javascript|graphql|toml|urlencoded)\b"
)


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

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    @cached_property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def status_line(self) -> str:
        return status_line(self.status)

    def file_name(self, mask: Callable[[str], str]) -> str:
        """Masked first, since a name is cut at a slash, which a secret may hold."""
        name = None
        if disposition := self.headers.get("content-disposition"):
            header = Message()
            header["content-disposition"] = mask(disposition)
            name = header.get_filename()
        return file_name(mask(name)) if name else _name_in(mask(self.url).partition("?")[0])

    @cached_property
    def text(self) -> str | None:
        """None for a binary body."""
        if self.media_type and not _TEXTUAL.match(self.media_type):
            return None
        text = self.body.decode(
            encoding_of(self.body, self.headers.get("content-type", "")), "replace"
        )
        # No JSON or XML holds a NUL, but some APIs send any file under such a type.
        return None if "\0" in text and not self.media_type.startswith("text/") else text


@lru_cache(maxsize=256)
def _name_in(url: str) -> str:
    return file_name(unquote(urlsplit(url).path.rstrip("/")))


def status_line(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()
