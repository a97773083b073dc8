"""What every request passes before any route: Host, Origin, credentials, rate and size."""

import ipaddress
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relay.errors import RelayError
from relay.limits import size_text
from relay.service.config import Config
from relay.telemetry import log
from relay.web.errors import handle, own_path, refusal
from relay.web.identity import Identities, is_meant_for
from relay.wording import for_page

_OPEN = ("/static/", "/oidc/", "/oauth/", "/hooks/")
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
class Middleware:
    app: ASGIApp
    identities: Identities
    config: Config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        with for_page():
            await self._serve(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        path = own_path(scope)
        # The page's own files hold no data, and it needs them to show the sign-in.
        is_open = path in ("/", "/healthz") or path.startswith(_OPEN)
        began = time.monotonic()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in {
                    **_HEADERS,
                    "Cache-Control": "no-cache" if is_open else "no-store",
                }.items():
                    headers.setdefault(name, value)
                if not is_open:
                    _log_request(scope, message["status"], time.monotonic() - began)
            await send(message)

        limit = self._body_limit(path)
        length = request.headers.get("content-length", "")
        try:
            refused = await self._refusal(request, is_open=is_open)
        except RelayError as error:
            refused = await handle(request, error)
        if refused:
            app: ASGIApp = refused
        elif length.isdecimal() and int(length[:18]) > limit:
            app = refusal(
                request.scope,
                413,
                f"The request is larger than {size_text(limit)}, the most that this server takes.",
            )
        else:
            app = RequestBodyLimitMiddleware(self.app, limit)
            if path.endswith("/events") and not is_open and not self.identities.authenticate:
                app = _WhileSignedIn(app, self.identities)
        await app(scope, receive, send_with_headers)

    async def _refusal(self, request: Request, *, is_open: bool) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self.identities.authenticate and not self._is_own(host):
            log.warning("A request for the host %r was refused; see --server-name.", host[:100])
            text = "This server does not go by that name. Its log tells the owner how to add it."
            return refusal(request.scope, 400, text)
        # Another port on this host is the same site to a cookie, but not the same origin.
        foreign = origin is not None and origin.lower().partition("://")[2] != host
        elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (elsewhere and not is_open):
            return refusal(request.scope, 403, "Requests from other sites are refused.")
        if is_open:
            return None
        if not (visitor := await self.identities.visitor(request)):
            return self._sign_in(request)
        if not is_meant_for(request, visitor):
            text = "Someone else has signed in with this browser."
            return refusal(request.scope, 401, text, {"WWW-Authenticate": "Bearer"})
        request.scope["relay.visitor"] = visitor
        # Only what starts work counts, so that someone at their limit can still read and stop.
        if request.method != "POST" or own_path(request.scope).endswith(("/stop", "/api/session")):
            return None
        rate = self.config.rates.user
        if wait := await self.identities.installation.rate_limits.wait_for(
            rate, "user", visitor.user
        ):
            text = f"You are limited to {rate} requests. Try again in {wait} s."
            return refusal(request.scope, 429, text, {"Retry-After": str(wait)})
        return None

    def _sign_in(self, request: Request) -> Response:
        headers = {"WWW-Authenticate": "Bearer"}
        if self.identities.authenticate:
            return refusal(request.scope, 401, "Sign in first.", headers)
        if self.config.oidc:
            headers["Relay-Sign-In"] = "oidc"
        advice = "Sign in, or send the key as `Authorization: Bearer KEY`."
        return refusal(request.scope, 401, advice, headers)

    def _is_own(self, host: str) -> bool:
        """A hostile page can point its own name at this server, but it cannot be an IP address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            config = self.config
            own = config.host, *config.server_names, urlsplit(config.public_url or "").hostname
            return name in ("localhost", *(one.lower() for one in own if one)) or bool(
                ipaddress.ip_address(name)
            )
        except ValueError:
            return False

    def _body_limit(self, path: str) -> int:
        limits = self.config.limits
        if path in ("/api/assets", "/mcp", "/v1/chat/completions"):
            return limits.reply_bytes
        if path.startswith("/hooks/"):
            return limits.webhook_bytes
        if path.startswith(("/api/plugins", "/api/drafts", "/repo/", "/api/memory/")):
            return limits.file_bytes
        return limits.call_chars


class _SignedOutError(Exception):
    pass


@dataclass(frozen=True)
class _WhileSignedIn:
    """An event stream could outlast its key, so the key is looked at again every second."""

    app: ASGIApp
    identities: Identities

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        checked = time.monotonic()

        async def send_if_signed_in(message: Message) -> None:
            nonlocal checked
            if message.get("more_body") and time.monotonic() > checked + 1:
                if await self.identities.visitor(Request(scope)) != scope["relay.visitor"]:
                    raise _SignedOutError
                checked = time.monotonic()
            await send(message)

        try:
            await self.app(scope, receive, send_if_signed_in)
        except* _SignedOutError:
            await send({"type": "http.response.body", "body": b""})


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    """The route's pattern, since a path or a query holds what the client chose."""
    facts = {
        "method": scope["method"],
        "route": getattr(scope.get("route"), "path", None),
        "status": status,
        "user": getattr(scope.get("relay.visitor"), "user", None),
        "seconds": round(seconds, 3),
    }
    log.info("request", extra={"facts": facts})
