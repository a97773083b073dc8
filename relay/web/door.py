"""What every request passes before any route: Host, Origin, credentials and size."""

import hashlib
import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relay.core.calls import OWNER
from relay.core.limits import Limits, size_text
from relay.web.refusals import own_path, refusal

SESSION_SECONDS = 30 * 86_400

Authenticate = Callable[[Request], Awaitable[str | None]]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


@dataclass(frozen=True)
class Lock:
    """A session is its expiry, signed with the key. So a new key ends every session."""

    key: str

    def session(self) -> str:
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def opens_for(self, request: Request) -> bool:
        if authorization := request.headers.get("authorization"):
            scheme, _, key = authorization.partition(" ")
            return scheme.lower() == "bearer" and _same(key.strip(), self.key)
        cookie = request.cookies.get(cookie_name(request), "")
        expiry = cookie.partition(".")[0]
        return _same(cookie, self._signed(expiry)) and int(expiry) > time.time()

    def _signed(self, expiry: str) -> str:
        signature = hmac.new(self.key.encode(), f"session {expiry}".encode(), hashlib.sha256)
        return f"{expiry}.{signature.hexdigest()}"


@dataclass(frozen=True)
class Door:
    app: ASGIApp
    lock: Lock
    hosts: Collection[str]
    limits: Limits
    authenticate: Authenticate | None
    """The host's own, in place of the key. The host then also answers for its names."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        path = own_path(scope)
        # The page's own files hold no data, and it needs them to show the sign-in.
        is_open = path in ("/", "/healthz") or path.startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in {
                    **_HEADERS,
                    "Cache-Control": "no-cache" if is_open else "no-store",
                }.items():
                    headers.setdefault(name, value)
            await send(message)

        limit, name = self._body_limit(path)
        length = request.headers.get("content-length", "")
        if refused := await self._refusal(request, is_open=is_open):
            app: ASGIApp = refused
        elif length.isdecimal() and int(length[:18]) > limit:
            app = refusal(
                request.scope,
                413,
                f"The request is larger than {size_text(limit)} (limit `{name}`).",
            )
        else:
            app = RequestBodyLimitMiddleware(self.app, limit)
        await app(scope, receive, send_with_headers)

    async def _refusal(self, request: Request, *, is_open: bool) -> JSONResponse | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self.authenticate and not self._is_own(host):
            return refusal(
                request.scope,
                400,
                "This server does not go by that name; add it with --server-name.",
            )
        # Another port on this host is the same site to a cookie, but not the same origin.
        foreign = origin is not None and origin.lower().partition("://")[2] != host
        elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (elsewhere and not is_open):
            return refusal(request.scope, 403, "Requests from other sites are refused.")
        if is_open:
            return None
        if self.authenticate:
            user, advice = await self.authenticate(request), "Sign in first."
            # Nobody becomes the operator by choosing a name.
            user = f"{user}+" if isinstance(user, str) and user.rstrip("+") == OWNER else user
        else:
            user = OWNER if self.lock.opens_for(request) else None
            advice = "Sign in, or send the key as `Authorization: Bearer KEY`."
        if not isinstance(user, str) or not user:
            return refusal(request.scope, 401, advice, {"WWW-Authenticate": "Bearer"})
        request.scope["relay.user"] = user
        return None

    def _is_own(self, host: str) -> bool:
        """A hostile page can point its own name at this server, but it cannot be an IP address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", *self.hosts) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _body_limit(self, path: str) -> tuple[int, str]:
        name = "call_chars"
        if path in ("/api/assets", "/mcp", "/v1/chat/completions"):
            name = "reply_bytes"
        elif path.startswith(("/api/plugins", "/api/drafts")):
            name = "file_bytes"
        return getattr(self.limits, name), name


def cookie_name(request: Request) -> str:
    """Cookies ignore ports, so two servers on one host would sign each other out."""
    return f"relay_session{request.url.port or ''}"


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
