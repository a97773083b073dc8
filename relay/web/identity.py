"""Who a request is from: by the owner's key, an account's key, or a session."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response

from relay.names import OWNER
from relay.service.installation import Installation
from relay.store.users.sessions import SESSION_SECONDS, Visitor

Authenticate = Callable[[Request], Awaitable[str | None]]


@dataclass(frozen=True)
class Identities:
    owner_key: str
    installation: Installation
    authenticate: Authenticate | None
    """The host's own, in place of keys. The host then also answers for its names."""

    async def visitor(self, request: Request) -> Visitor | None:
        if self.authenticate:
            if not isinstance(user := await self.authenticate(request), str) or not user:
                return None
            # Nobody becomes the operator by choosing a name.
            return Visitor(f"{user}+" if user.rstrip("+") == OWNER else user)
        if authorization := request.headers.get("authorization"):
            scheme, _, secret = authorization.partition(" ")
            return await self._holder(secret.strip()) if scheme.lower() == "bearer" else None
        token = request.cookies.get(cookie_name(request))
        visitor = await self.installation.sessions.visitor(token) if token else None
        # A new owner's key ends the sessions of the old one.
        is_stale = visitor and visitor.key.startswith("owner ") and visitor.key != self._mark
        return None if is_stale else visitor

    async def sign_in(
        self, request: Request, response: Response, visitor: Visitor, seconds: int = SESSION_SECONDS
    ) -> None:
        response.set_cookie(
            cookie_name(request),
            await self.installation.sessions.open(visitor, seconds),
            max_age=seconds,
            secure=is_secure(request),
            httponly=True,
            samesite="strict",
        )

    async def sign_out(self, request: Request, response: Response) -> None:
        await self.installation.sessions.close(request.cookies.get(cookie_name(request), ""))
        response.delete_cookie(cookie_name(request))

    async def _holder(self, secret: str) -> Visitor | None:
        if hmac.compare_digest(*(s.encode(errors="replace") for s in (secret, self.owner_key))):
            return Visitor(OWNER, self._mark)
        key = await self.installation.accounts.key_of(secret)
        return Visitor(key.user, key.id) if key else None

    @cached_property
    def _mark(self) -> str:
        """A slow hash, as the owner may have chosen the key, and this goes into the database."""
        key = self.owner_key.encode(errors="replace")
        return "owner " + hashlib.pbkdf2_hmac("sha256", key, b"relay session", 100_000).hex()


def is_meant_for(request: Request, visitor: Visitor) -> bool:
    """A page names the user whom it shows, as another tab may have replaced their shared cookie."""
    shown = request.headers.get("relay-user")
    return shown is None or unquote(shown) == visitor.user


def cookie_name(request: Request, kind: str = "session") -> str:
    """Cookies ignore ports, so two servers on one host would sign each other out."""
    return f"relay_{kind}{request.url.port or ''}"


def is_secure(request: Request) -> bool:
    return page_of(request).startswith("https:")


def page_of(request: Request) -> str:
    """The web chat's address, as a browser has it."""
    if public := request.app.state.installation.config.public_url:
        return str(public)
    return str(request.url.replace(path=request.scope.get("root_path", ""), query="")).rstrip("/")
