"""Hides secrets in everything that a model, a user or a log is shown, and in all that is kept."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from html.entities import html5

from relay.manifest.plugin import Plugin
from relay.net.credentials import MASK, basic_token

# The base64 or hex of anything shorter would also turn up by chance.
_SHORTEST_ENCODED = 8
_LETTER = r"(?:3\d|[46][1-9a-f]|[57][\da])"
# Mail breaks a long line anywhere, and JSON then escapes the break.
_SOFT_BREAK = r"=(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
# No usual encoder escapes a letter or a digit, so the slow search for that is seldom needed.
# Each has a pattern of its own, since a search for one first character is many times quicker.
_ESCAPED_LETTERS = {
    "%": re.compile(rf"%(?i:(?:25)*{_LETTER}|5Cu00{_LETTER}|26%23)"),
    "\\": re.compile(rf"\\(?i:(?:u00|x){_LETTER})"),
    "&": re.compile(rf"&(?i:(?:amp;)*#(?:x0*{_LETTER}|0*(?:[4-9]|1[012])\d);)"),
    "=": re.compile(_SOFT_BREAK),
}


class Mask:
    """Also finds a secret that is escaped for a URL, JSON or HTML, or is in base64 or hex."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self._fixed: set[str] = set()
        for plugin in plugins:
            self._fixed.update(filter(None, _forms(plugin.secrets)))
            self._fixed.update(plugin.server.secrets if plugin.server else ())
        self._learnt: dict[str, list[str]] = {}
        self._compile()

    def learn(self, plugin: str, *tokens: str | None) -> None:
        """A plugin's latest tokens or cookies. Those before them are hidden for a while longer."""
        known = self._learnt.get(plugin, [])
        if any(token and token not in known for token in tokens):
            self._learnt[plugin] = [
                *(t for t in known[-6:] if t not in tokens),
                *filter(None, tokens),
            ]
            self._compile()

    def learnt(self, plugin: str) -> list[str]:
        return self._learnt.get(plugin, [])

    def __call__(self, text: str, *, in_base64: bool = True) -> str:
        for secret in self._secrets:
            text = secret.masked(text)
        if self._secrets and _has_escaped_letter(text):
            for secret in self._secrets:
                text = secret.in_any_spelling.sub(MASK, text)
        for secret in self._encoded if in_base64 else ():
            text = secret.masked(text)
        return text

    def data(self, data: bytes) -> bytes:
        if not self._secrets:
            return data
        for secret in self._secrets if b"\0" in data else ():
            for encoding in ("utf-16-le", "utf-16-be"):
                data = data.replace(secret.text.encode(encoding), MASK.encode(encoding))
        return self(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _compile(self) -> None:
        whole = self._fixed.union(*self._learnt.values())
        unpadded = {one.rstrip("=") for one in whole if len(one.rstrip("=")) >= _SHORTEST_ENCODED}
        secrets = sorted(whole | unpadded, key=len, reverse=True)
        self._secrets = [_Secret(secret) for secret in secrets]
        self._encoded = [_Secret(form) for secret in secrets for form in _encodings(secret)]


@dataclass(frozen=True, repr=False)
class _Secret:
    text: str

    def masked(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._longest_word in text else text

    @cached_property
    def in_any_spelling(self) -> re.Pattern[str]:
        return re.compile(f"(?:{_SOFT_BREAK})?".join(map(_spellings, self.text)))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        plain = (c if c.isascii() and c.isalnum() else _spellings(c) for c in self.text)
        return re.compile("".join(plain))

    @cached_property
    def _longest_word(self) -> str:
        return max(re.split(r"[^A-Za-z0-9]", self.text), key=len)


def _has_escaped_letter(text: str) -> bool:
    return any(first in text and rest.search(text) for first, rest in _ESCAPED_LETTERS.items())


def _forms(secrets: Mapping[str, str]) -> list[str]:
    keys = [v for name, v in secrets.items() if name not in ("client_id", "username", "password")]
    if "username" not in secrets and "password" not in secrets:
        return keys
    # Some APIs take their key as the user name, with no password.
    return [
        *keys,
        secrets.get("password") or secrets.get("username", ""),
        basic_token(secrets).rstrip("="),
    ]


def _encodings(secret: str) -> list[str]:
    data = secret.encode()
    if len(data) < _SHORTEST_ENCODED:
        return []
    # Within a longer text it may begin at any of three places, and its ends mix with that text.
    forms = [data.hex(), data.hex().upper()]
    for before, first in enumerate((0, 2, 3)):
        middle = base64.b64encode(bytes(before) + data)[first : (before + len(data)) * 4 // 3]
        forms += [middle.decode(), middle.translate(bytes.maketrans(b"+/", b"-_")).decode()]
    return list(dict.fromkeys(forms))


@cache
def _spellings(char: str) -> str:
    """Each escape may itself be escaped again, as when a link is inside another link."""
    code, units = ord(char), char.encode("utf-16-be").hex(" ", 2).split()
    names = [name.rstrip(";") for name, meaning in html5.items() if meaning == char]
    entity = "|".join([f"(?:#|%23)(?:0*{code}|x0*{code:x})", *dict.fromkeys(names)])
    slash, end = r"(?:\\|%5[Cc])", "(?:;|%3b)"
    escaped = [
        "".join(f"%(?:25){{0,3}}{byte:02x}" for byte in char.encode()),
        "".join(f"(?:=|%3d){byte:02x}" for byte in char.encode()),
        "".join(f"{slash}{{1,4}}u{unit}" for unit in units),
        f"{slash}{{1,4}}x{code:02x}",
        rf"(?:&|%26|\\u0026)(?:amp{end}){{0,3}}(?:{entity}){end}",
        *{" ": [r"\+", "%2b"], "+": [" ", "%20"]}.get(char, []),
    ]
    slashes = "" if char.isalnum() else f"{slash}{{0,7}}"
    return rf"{slashes}(?:(?i:{'|'.join(escaped)})|{re.escape(char)})"
