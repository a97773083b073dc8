"""The encoding that a reply states for itself. Nothing is guessed from its words."""

import codecs
import json
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from xml.parsers import expat

# Python also has codecs such as `zip` and `idna`, which a server must not get to choose.
_CHARSETS = ("utf-", "iso", "cp", "euc", "shift", "gb", "big5", "koi8", "mac", "tis")
_WITH_BYTE_ORDER_MARK = ("utf-8-sig", "utf-16", "utf-32")
_LONGEST_DECLARATION = 256


def encoding_of(body: bytes, content_type: str) -> str:
    """In the order of RFC 7303: the byte order mark, the header, the XML declaration."""
    # It reads only the first four bytes, so it serves any format.
    unicode_form = json.detect_encoding(body)
    if unicode_form in _WITH_BYTE_ORDER_MARK:
        return unicode_form
    if charset := _in_header(content_type):
        return charset
    start = body[:_LONGEST_DECLARATION].lstrip()
    if "xml" not in content_type.lower() and not start.startswith(b"<?xml"):
        return "utf-8"
    declared = _in_declaration(start) if unicode_form == "utf-8" else None
    # Many servers declare UTF-16 and send UTF-8. The declaration's own bytes show which it is.
    return declared if declared and not declared.startswith("utf-") else unicode_form


@lru_cache(maxsize=256)
def _in_header(content_type: str) -> str | None:
    header = Message()
    header["content-type"] = content_type
    return _codec(header.get_content_charset())


def _in_declaration(start: bytes) -> str | None:
    names: list[str | None] = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda version, encoding, standalone: names.append(encoding)
    # Expat reports the declaration before it meets an encoding or markup that it cannot read.
    with suppress(expat.ExpatError, LookupError, ValueError):
        parser.Parse(start)
    return _codec(names[0]) if names else None


def _codec(label: str | None) -> str | None:
    try:
        name = codecs.lookup(label or "").name
    except (LookupError, ValueError):
        return None
    return name if name.startswith(_CHARSETS) else None
