"""Which recorded text may be copied into a manifest or a note.

No name proves that a value is harmless, so values are not copied. Names and paths must be. They
pass only if they read as words, and hold no credential that stands elsewhere in the recording.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from relay.importers.openapi.wording import words

VERSION = re.compile(r"(?i)v?\d{1,2}(\.\d{1,2}){0,2}((alpha|beta)\d?)?|20\d\d-\d\d-\d\d(-preview)?")

_SEPARATORS = re.compile(r"[-_.,:$@\[\]()'’&/ ]+")
_CAMEL_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONSONANTS = re.compile(r"(?i)[^aeiouy]{6}")
_SPOKEN = re.compile(
    r"(?=.*(?i:[aeiouy]))[A-Za-z][a-z]{2,}|(?i:at|by|id|in|is|me|my|of|on|or|to|up)"
)
_SHORTEST_SECRET = 6
_CREDENTIAL = re.compile(
    r"(token|secret|password|passwd|passphrase|credentials?|authorization|authentication|signature"
    r"|(api|access|app|auth|client|consumer|license|master|private|secret|subscription) ?key"
    r"|\b(auth|jwt|pass|pwd|pat|sig|appid|bearer))$"
)
_SESSION = re.compile(r"(?i)sess(ion)?[-_]?(id|key|token)?$|\bsid$|[cx]srf")
_POSITION = re.compile(r"\b(page|pagination|next|continuation|cursor|sync|idempotency) ?token")


def is_credential_name(name: str) -> bool:
    spaced = " ".join(words(name[:200]))
    return is_session_name(name) or bool(
        _CREDENTIAL.search(spaced) and not _POSITION.search(spaced)
    )


def is_session_name(name: str) -> bool:
    """Whether it names what a login gives out for a while."""
    return bool(_SESSION.search(name[:200]))


def reads_as_words(text: str) -> bool:
    """`createdAt` and `items[0][line2]` do. A key, a hash or an id does not."""
    return 0 < len(text) <= 100 and all(map(_is_word, _SEPARATORS.split(text)))


def _is_word(text: str) -> bool:
    letters = re.sub(r"\d{1,3}(?=[A-Z][a-z]{2}|$)|^2(?=fa$)", "", text, count=1)
    if not letters.isascii():
        return not re.search(r"[\x00-@\ufdd0-\ufdef]", letters) and letters.isprintable()
    parts = _CAMEL_WORD.findall(letters)
    if "".join(parts) != letters or (len(parts) > 3 and len(letters) < 3 * len(parts)):
        return False
    return not any(
        len(part) > 22 or (len(part) > 10 and _CONSONANTS.search(part)) for part in parts
    )


def looks_random(text: str) -> bool:
    """A stricter test for a path, where keys are common and a mistake costs only an argument."""
    for word in _SEPARATORS.split(text):
        parts = _CAMEL_WORD.findall(word)
        odd = [part for part in parts if not _SPOKEN.fullmatch(part) or _CONSONANTS.search(part)]
        if len(word) >= 12 and (len(odd) > 1 or any(len(part) > 4 for part in odd)):
            return True
    return False


class Screen:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in (secret, unquote(secret))}
        # Documentation writes `-u user:password`, which hides nothing.
        self._secrets = {
            one for one in forms if len(one) >= _SHORTEST_SECRET and not _CREDENTIAL.fullmatch(one)
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for secret in self._secrets:
            self._lengths[secret[:_SHORTEST_SECRET]].add(len(secret))

    def is_secret(self, text: str) -> bool:
        return text in self._secrets

    def holds_secret(self, text: str) -> bool:
        return any(
            text[index : index + length] in self._secrets
            for index in range(len(text))
            for length in self._lengths.get(text[index : index + _SHORTEST_SECRET], ())
        )

    def passes(self, text: str) -> bool:
        return reads_as_words(text) and not self.holds_secret(text)
