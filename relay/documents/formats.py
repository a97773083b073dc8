"""Which format a document has, and its value."""

import re
from collections.abc import Collection
from datetime import tzinfo
from typing import Any, Literal

from relay.documents.calendar import CALENDAR_START, read_calendar
from relay.documents.charsets import encoding_of
from relay.documents.csv import read_csv
from relay.documents.tree import Path, value_of_tree
from relay.documents.xml import read_xml

Format = Literal["xml", "csv", "tsv", "icalendar"]

_BY_MEDIA_TYPE: dict[str, Format] = {
    "application/xml": "xml",
    "text/xml": "xml",
    "text/csv": "csv",
    "application/csv": "csv",
    "text/x-csv": "csv",
    "text/comma-separated-values": "csv",
    "text/tab-separated-values": "tsv",
    "text/calendar": "icalendar",
}
_BY_EXTENSION: dict[str, Format] = {"csv": "csv", "tsv": "tsv", "xml": "xml"}
# Windows says that a CSV file is Excel's.
_SAYS_NOTHING = ("", "text/plain", "application/octet-stream", "application/vnd.ms-excel")
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[\]\[{"0-9])')
_XML_START = re.compile(r"\s*<(?:[?!]|[^\W\d])")
_PAGE_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+)?html\b", re.IGNORECASE)


def stated_format(media_type: str, name: str = "") -> Format | None:
    """By the media type, or by a file's extension if the media type says nothing."""
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type in _SAYS_NOTHING:
        return _BY_EXTENSION.get(name.rpartition(".")[2].lower()) if "." in name else None
    return "xml" if media_type.endswith("+xml") else _BY_MEDIA_TYPE.get(media_type)


def format_of(text: str, media_type: str, name: str) -> Format | None:
    """None for JSON, HTML and plain text. Any text could be CSV, so CSV has to be stated."""
    if _JSON_START.match(text) or _PAGE_START.match(text):
        return None
    if CALENDAR_START.match(text):
        return "icalendar"
    stated = stated_format(media_type, name)
    if "html" in media_type:
        return "xml" if text.lstrip().startswith("<?xml") and not stated else None
    if _XML_START.match(text):
        return "xml"
    return stated if stated in ("csv", "tsv") else None


def document_text(data: bytes, content_type: str) -> str | None:
    """In the encoding that it states, or else UTF-8. None if it is not text in that encoding."""
    try:
        text = data.decode(encoding_of(data, content_type))
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read_document(
    text: str,
    kind: Format,
    lists: Collection[Path] = (),
    zone: tzinfo | None = None,
    *,
    needs_names: bool = False,
) -> Any:
    """Raises `UnreadableError`."""
    if kind in ("csv", "tsv"):
        return read_csv(text, "\t" if kind == "tsv" else None, needs_names=needs_names)
    return value_of_tree((read_xml if kind == "xml" else read_calendar)(text, zone), lists)
