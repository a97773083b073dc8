"""Adds a plugin's secrets to a request."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from relay.manifest.model import SECRET_NAMES, Auth, ExtraKey
from relay.manifest.plugin import Plugin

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
            name, value = "Cookie", "; ".join([*others, f"{name}={value}" if name else value])
        kept = {key: text for key, text in headers.items() if key.lower() != name.lower()}
        return url, {**kept, name: value}

    def removed_from(self, url: str) -> str:
        if self.place != "query":
            return url
        address, _, query = url.partition("?")
        own = quote(self.name, safe="") + "="
        kept = "&".join(pair for pair in query.split("&") if not pair.startswith(own))
        return f"{address}?{kept}" if kept else address


def applied(
    credentials: Iterable[Credential], url: str, headers: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    signed = dict(headers)
    for one in credentials:
        url, signed = one.apply(url, signed)
    return url, signed


def credentials(plugin: Plugin, secrets: Mapping[str, str]) -> list[Credential]:
    """`secrets` make the main one. Those of a login go nowhere but into the login itself."""
    if not (auth := plugin.manifest.auth):
        return []
    found = [_key(k, plugin.secrets[k.secret]) for k in auth.also if k.secret in plugin.secrets]
    if auth.type == "login" or secrets.keys().isdisjoint(SECRET_NAMES):
        return found
    return [credential(auth, secrets), *found]


def stand_ins(plugin: Plugin) -> list[Credential]:
    """What a preview shows. It is the same whatever the session."""
    auth = plugin.manifest.auth
    if not auth or (auth.optional and not plugin.secrets):
        return []
    found = [
        _key(key, MASK)
        for key in auth.also
        if key.secret in plugin.secrets or not (key.optional or auth.optional)
    ]
    if auth.type == "login" and not auth.token:
        return [*found, Credential("cookie", "", MASK)]
    return [credential(auth, None), *found]


def credential(auth: Auth, secrets: Mapping[str, str] | None) -> Credential:
    """The main one. Without `secrets`, its stand-in."""
    if auth.type == "basic":
        return Credential(
            "header", "Authorization", f"Basic {basic_token(secrets) if secrets else MASK}"
        )
    token = secrets.get("token", "") if secrets else MASK
    if auth.type != "apiKey" and not auth.model_fields_set & {"place", "name", "prefix"}:
        return Credential("header", "Authorization", f"Bearer {token}")
    return _key(auth, token)


def _key(key: Auth | ExtraKey, token: str) -> Credential:
    # `token` means `token `, as a scheme is always followed by a space.
    gap = " " if key.name.lower() == "authorization" and key.prefix[-1:].isalnum() else ""
    prefix = key.prefix + gap
    return Credential(
        key.place, key.name, prefix + token.removeprefix(prefix if " " in prefix else "")
    )


def basic_token(secrets: Mapping[str, str]) -> str:
    pair = f"{secrets.get('username', '')}:{secrets.get('password', '')}"
    return base64.b64encode(pair.encode()).decode()
