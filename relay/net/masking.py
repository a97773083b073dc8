"""Hides secrets in everything that a model, a user or a log is shown."""

import re
from collections.abc import Iterable, Mapping
from html.entities import codepoint2name

from relay.manifest.plugin import Plugin
from relay.net.credentials import MASK, basic_token


class Mask:
    """Hides secrets in text, also where an API echoes them escaped for a URL, JSON or HTML."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self._fixed = {form for plugin in plugins for form in _forms(plugin.secrets) if form}
        self._learnt: dict[str, list[str]] = {}
        self._compile()

    def learn(self, plugin: str, *tokens: str | None) -> None:
        """A plugin's latest OAuth2 tokens. Those before them are hidden for a while longer."""
        known = self._learnt.get(plugin, [])
        if any(token and token not in known for token in tokens):
            self._learnt[plugin] = [
                *(t for t in known[-6:] if t not in tokens),
                *filter(None, tokens),
            ]
            self._compile()

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def data(self, data: bytes) -> bytes:
        for secret in self._raw:
            data = data.replace(secret, MASK.encode())
        return data

    def _compile(self) -> None:
        secrets = sorted(self._fixed.union(*self._learnt.values()), key=len, reverse=True)
        spellings = ("".join(map(_spellings, secret)) for secret in secrets)
        self._pattern = re.compile("|".join(spellings)) if secrets else None
        self._raw = [secret.encode() for secret in secrets]


def _forms(secrets: Mapping[str, str]) -> list[str]:
    if "username" not in secrets and "password" not in secrets:
        return [value for name, value in secrets.items() if name != "client_id"]
    # Some APIs take their key as the user name, with no password.
    return [
        secrets.get("password") or secrets.get("username", ""),
        basic_token(secrets).rstrip("="),
    ]


def _spellings(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    code = ord(char)
    escaped = [
        "".join(f"%(?:25)?{byte:02x}" for byte in char.encode()),
        rf"\\u{code:04x}",
        f"&#0*{code};",
        f"&#x0*{code:x};",
        f"&{codepoint2name.get(code, 'apos')};",
        *([r"\+"] if char == " " else []),
    ]
    return rf"(?:(?i:{'|'.join(escaped)})|\\?{re.escape(char)})"
