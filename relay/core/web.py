"""The `web` plugin, whose one argument is the whole address."""

import re

from yarl import URL

from relay.core.address import AddressError, origin_of
from relay.core.calls import Request
from relay.core.catalog import Entry

# Anything with a dot may be an address, since people leave out `https://`.
_CANDIDATE = re.compile(r"""[^\s<>"`|\[\]{}]+""")
_AROUND = ".,;:!?'*"


def page_request(entry: Entry, address: str) -> Request:
    address = address.strip()
    address = address if "://" in address else f"https://{address}"
    origin_of(address)
    if not address.isprintable():
        raise AddressError("cannot hold a line break or control character")
    return Request(
        plugin=entry.plugin,
        command=entry.name,
        effect="read",
        method="GET",
        url=str(URL(address).with_fragment(None)),
        headers=entry.manifest.headers,
    )


def plain(address: str) -> str:
    """What two spellings of one address have in common."""
    return re.sub(r"(?i)^https?://", "", address.strip().partition("#")[0]).rstrip("/")


def addresses_in(text: str) -> set[str]:
    found = set()
    for word in _CANDIDATE.findall(text):
        if "." in word or "://" in word:
            start = re.search(r"https?://", word)
            word = word[start.start() :] if start else word.lstrip("('*")
            trimmed = word.rstrip(_AROUND)
            # A final bracket may close a Markdown link or belong to the address.
            found |= {word, trimmed, trimmed.removesuffix(")"), trimmed.rstrip(")" + _AROUND)}
    return set(map(plain, found))
