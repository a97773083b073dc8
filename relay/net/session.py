"""What an API has handed out since a login: cookies, a token and a CSRF token."""

import re
import time
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlsplit

from relay.manifest.model import Auth
from relay.net.cookies import Cookie, updated
from relay.net.credentials import MASK, Credential, applied, credential

_RETIRED_SECRETS = 16
_TOKEN = re.compile(r"[ -~]{1,16000}")
# Masking the `en` or `true` of a preference would spoil every result.
_MAY_BE_SECRET = re.compile(r".{8,}|(?=.*\d)(?=.*[A-Za-z]).{4,}")


class LoginSession:
    def __init__(self, auth: Auth, owner: str) -> None:
        self.owner = owner
        self.token: str | None = None
        self.csrf: Credential | None = None
        self._auth = auth
        self._cookies: list[Cookie] = []
        self._secrets: list[str] = []

    @property
    def has_cookie(self) -> bool:
        """Other than the one with the CSRF token, which any visitor gets."""
        return any(self._csrf_header_for(cookie) is None for cookie in self._cookies)

    def sign(self, url: str, headers: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        signed = dict(headers)
        crumbs = signed.pop("Cookie", "").split("; ")
        # The session's cookies take the place of their stand-in.
        if others := "; ".join(crumb for crumb in crumbs if crumb != MASK):
            signed["Cookie"] = others
        return applied(self._credentials(urlsplit(url).path), url, signed)

    def hear(self, headers: Mapping[str, str]) -> None:
        """Any reply may replace a cookie or the CSRF token."""
        self._cookies = updated(self._cookies, headers.get("set-cookie", ""), time.time())
        for cookie in self._cookies:
            if name := self._csrf_header_for(cookie):
                # Browsers' libraries decode it too, and servers count on that.
                self.set_csrf(unquote(cookie.value.strip('"')), name)
        if self._auth.csrf and self._auth.csrf.header:
            self.set_csrf(headers.get(self._auth.csrf.header.lower()))

    def set_token(self, value: object) -> None:
        self.token = _token(value)

    def set_csrf(self, value: object, name: str | None = None) -> None:
        if self._auth.csrf and (token := _token(value)):
            self.csrf = Credential("header", name or self._auth.csrf.sent_as, token)

    def secrets(self) -> list[str]:
        """With some that were replaced, which replies on their way may still quote."""
        current = list(dict.fromkeys(self._current_secrets()))
        retired = [one for one in self._secrets if one not in current]
        self._secrets = [*retired[-_RETIRED_SECRETS:], *current]
        return self._secrets

    def _current_secrets(self) -> Iterator[str]:
        for cookie in self._cookies:
            value = cookie.value.strip('"')
            if _MAY_BE_SECRET.fullmatch(value):
                yield from (value, unquote(value))
            else:
                yield f"{cookie.name}={cookie.value}"
        yield from filter(None, (self.token, self.csrf.value if self.csrf else None))

    def _credentials(self, path: str) -> Iterator[Credential]:
        # Of two with one name, the one with the longer path comes later, and wins.
        for cookie in sorted(self._cookies, key=lambda one: len(one.path)):
            if cookie.goes_to(path):
                yield Credential("cookie", cookie.name, cookie.value)
        if self.token:
            yield credential(self._auth, {"token": self.token})
        if self.csrf:
            yield self.csrf

    def _csrf_header_for(self, cookie: Cookie) -> str | None:
        csrf = self._auth.csrf
        if not csrf or not csrf.cookie:
            return None
        match = re.fullmatch(re.escape(csrf.cookie).replace(r"\*", r"([\w.-]*)", 1), cookie.name)
        return csrf.sent_as.replace("*", "".join(match.groups())) if match else None


def _token(value: object) -> str | None:
    return value if isinstance(value, str) and _TOKEN.fullmatch(value) and value.strip() else None
