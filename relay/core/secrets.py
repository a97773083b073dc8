"""Putting a secret into a request, and keeping it out of everything else."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html.entities import codepoint2name
from urllib.parse import quote

from relay.core.manifest.model import Auth
from relay.core.plugin import Plugin

MASK = "***"


@dataclass(frozen=True)
class Credential:
    place: str
    name: str
    value: str = field(repr=False)

    def apply(self, url: str, headers: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """Add it. Whatever already stands under its name is replaced."""
        if self.place == "query":
            url = self.removed_from(url)
            pair = f"{quote(self.name, safe='')}={quote(self.value, safe='*')}"
            return url + ("&" if "?" in url else "?") + pair, dict(headers)
        name, value = self.name, self.value
        if self.place == "cookie":
            crumbs = headers.get("Cookie", "").split("; ")
            others = [crumb for crumb in crumbs if crumb and not crumb.startswith(f"{name}=")]
            name, value = "Cookie", "; ".join([*others, f"{name}={value}"])
        kept = {key: text for key, text in headers.items() if key.lower() != name.lower()}
        return url, {**kept, name: value}

    def removed_from(self, url: str) -> str:
        if self.place != "query":
            return url
        address, _, query = url.partition("?")
        own = quote(self.name, safe="") + "="
        kept = "&".join(pair for pair in query.split("&") if not pair.startswith(own))
        return f"{address}?{kept}" if kept else address


def credential(auth: Auth, secrets: Mapping[str, str] | None) -> Credential:
    """Without `secrets`, the stand-in that a preview shows."""
    if auth.type == "basic":
        return Credential(
            "header", "Authorization", f"Basic {_basic(secrets) if secrets else MASK}"
        )
    token = secrets.get("token", "") if secrets else MASK
    if auth.type == "bearer" or (
        auth.type == "oauth2" and not auth.model_fields_set & {"place", "name", "prefix"}
    ):
        return Credential("header", "Authorization", f"Bearer {token}")
    # `token` means `token `, as a scheme is always followed by a space.
    gap = " " if auth.name.lower() == "authorization" and auth.prefix[-1:].isalnum() else ""
    prefix = auth.prefix + gap
    return Credential(
        auth.place, auth.name, prefix + token.removeprefix(prefix if " " in prefix else "")
    )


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


def _basic(secrets: Mapping[str, str]) -> str:
    pair = f"{secrets.get('username', '')}:{secrets.get('password', '')}"
    return base64.b64encode(pair.encode()).decode()


def _forms(secrets: Mapping[str, str]) -> list[str]:
    if "username" not in secrets and "password" not in secrets:
        return [value for name, value in secrets.items() if name != "client_id"]
    # Some APIs take their key as the user name, with no password.
    return [secrets.get("password") or secrets.get("username", ""), _basic(secrets).rstrip("=")]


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
