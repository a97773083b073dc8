"""Signs people in through an OpenID Connect provider."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError

from relay.errors import ForbiddenError, RelayError
from relay.service.config import Oidc
from relay.service.sign_in import code_in
from relay.text import clipped


class Provider:
    def __init__(self, config: Oidc) -> None:
        self._config = config
        self._app: Any = OAuth().register(
            "oidc",
            client_id=config.client_id,
            client_secret=os.environ.get("RELAY_OIDC_CLIENT_SECRET", "").strip() or None,
            server_metadata_url=f"{config.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *config.scopes])),
                "code_challenge_method": "S256",
            },
        )

    async def begin(self, redirect_uri: str) -> tuple[str, dict[str, str]]:
        """The address to open, and what `finish` needs to be given again."""
        with self._explained():
            flow = await self._app.create_authorization_url(redirect_uri)
        return flow.pop("url"), {**flow, "redirect_uri": redirect_uri}

    async def finish(self, flow: Mapping[str, str], query: Mapping[str, str]) -> tuple[str, str]:
        """Who it is for good, and the name that they go by."""
        code = code_in(query, flow)
        with self._explained():
            token = await self._app.fetch_access_token(
                flow["redirect_uri"], code=code, code_verifier=flow["code_verifier"]
            )
            claims = await self._app.parse_id_token(token, flow["nonce"])
            if not claims:
                raise RelayError(f"{self._config.issuer} gave no ID token.")
            # Some providers keep everything but the subject out of the token.
            if "email" not in claims and "userinfo_endpoint" in self._app.server_metadata:
                claims = {**await self._app.userinfo(token={**token, "userinfo": claims}), **claims}
        if not is_admitted(claims, self._config.admit):
            raise ForbiddenError("You are signed in there, but this server does not admit you.")
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return f"{claims['iss']} {claims['sub']}", str(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        issuer = self._config.issuer
        try:
            yield
        except (AuthlibBaseError, JoseError) as error:
            advice = "Check `[oidc]` and RELAY_OIDC_CLIENT_SECRET."
            reason = clipped(str(error.error))
            raise RelayError(f"The sign-in at {issuer} failed ({reason}). {advice}") from None
        except (httpx2.HTTPError, ValueError, RuntimeError):
            raise RelayError(f"{issuer} does not answer as an OIDC provider.") from None


def is_admitted(claims: Mapping[str, Any], patterns: list[str]) -> bool:
    """A pattern is `*`, an address such as `*@example.com`, or `group:NAME`."""
    groups = claims.get("groups")
    # Anyone can claim an address that the provider has not checked.
    email = (
        str(claims.get("email")).lower() if claims.get("email_verified") in (True, "true") else ""
    )
    return any(
        isinstance(groups, list) and pattern.removeprefix("group:") in groups
        if pattern.startswith("group:")
        else fnmatchcase(email, pattern.lower())
        for pattern in patterns
    )
