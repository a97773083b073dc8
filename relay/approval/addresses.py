"""Finds web addresses in text, to tell one that was given from one that a model made up."""

import re

# Anything with a dot may be an address, since people leave out `https://`.
_CANDIDATE = re.compile(r"""[^\s<>"`|\[\]{}]+""")
_AROUND = ".,;:!?'*"


def plain_address(address: str) -> str:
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
    return set(map(plain_address, found))
