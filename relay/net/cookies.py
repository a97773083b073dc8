"""The cookies of one session.

A session is with one origin, so `Domain` and `Secure` have nothing to decide. A general cookie jar
would drop the cookies of a service that is reached under another name than it knows.
"""

import re
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

_MOST = 50
_PAIR = re.compile(r"[!-:<>-~]+=[ -~]{0,8000}")


@dataclass(frozen=True)
class Cookie:
    name: str
    value: str = field(repr=False)
    path: str

    def goes_to(self, path: str) -> bool:
        return f"{path}/".startswith(self.path.rstrip("/") + "/")


def updated(cookies: list[Cookie], set_cookie: str, now: float) -> list[Cookie]:
    """`set_cookie` has a line for each header."""
    kept = {(cookie.name, cookie.path): cookie for cookie in cookies}
    for line in set_cookie.split("\n"):
        (name, value), *rest = map(_pair, line.split(";"))
        if not _PAIR.fullmatch(f"{name}={value}"):
            continue
        attributes = {key.lower(): text for key, text in rest}
        path = attributes.get("path") or "/"
        kept.pop((name, path), None)
        if value.strip('"') and not _has_expired(attributes, now):
            kept[name, path] = Cookie(name, value, path)
    return list(kept.values())[-_MOST:]


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip()


def _has_expired(attributes: dict[str, str], now: float) -> bool:
    """This is how a server deletes a cookie. One that expires later is for the server to refuse."""
    try:
        if "max-age" in attributes:
            return int(attributes["max-age"]) <= 0
        date = parsedate_tz(attributes.get("expires", ""))
        return date is not None and mktime_tz(date) < now
    except (ValueError, OverflowError):
        return False
