"""Adds a plugin's secret to a request."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from relay.manifest.model import Auth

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
            "header", "Authorization", f"Basic {basic_token(secrets) if secrets else MASK}"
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


def basic_token(secrets: Mapping[str, str]) -> str:
    pair = f"{secrets.get('username', '')}:{secrets.get('password', '')}"
    return base64.b64encode(pair.encode()).decode()
