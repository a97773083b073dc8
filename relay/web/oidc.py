"""Signs people in through an OpenID Connect provider."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, InvalidUserInfoError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError

from relay.errors import ForbiddenError, RelayError
from relay.service.config import Oidc
from relay.service.sign_in import code_in
from relay.telemetry import log
from relay.text import clipped
from relay.web.oidc_claims import Claims, is_admitted, why_refused, with_userinfo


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
        with self._explained():
            code = code_in(query, flow)
            token = await self._app.fetch_access_token(
                flow["redirect_uri"], code=code, code_verifier=flow["code_verifier"]
            )
            claims = await self._app.parse_id_token(token, flow["nonce"])
            if not claims:
                raise RelayError(f"{self._config.issuer} gave no ID token.")
        admit = self._config.admit
        if "email" not in claims or not is_admitted(claims, admit):
            claims = await self._completed(token, claims)
        if not is_admitted(claims, admit):
            log.warning("%s is not admitted. %s", _subject(claims), why_refused(claims, admit))
            raise ForbiddenError(
                "You are signed in there, but this server does not admit you. Its log says why."
            )
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return f"{claims['iss']} {claims['sub']}", str(name)

    async def _completed(self, token: Mapping[str, Any], claims: Claims) -> Claims:
        """Okta and others leave claims out of the ID token, and give them only as userinfo."""
        if "userinfo_endpoint" not in self._app.server_metadata:
            return claims
        try:
            # Given the ID token's claims, Authlib refuses userinfo about another subject.
            userinfo = await self._app.userinfo(token={**token, "userinfo": claims})
        except (AuthlibBaseError, JoseError, httpx2.HTTPError, ValueError, TypeError) as error:
            log.warning("The userinfo of %s is not used: %s.", _subject(claims), _reason(error))
            return claims
        return with_userinfo(claims, userinfo)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        issuer, advice = self._config.issuer, ""
        try:
            yield
        except RelayError as error:
            text = str(error)
        except (AuthlibBaseError, JoseError) as error:
            advice = "Check `[oidc]` and RELAY_OIDC_CLIENT_SECRET."
            if error.error == "mismatching_issuer":
                advice = (
                    "`issuer` must be the one in the provider's metadata. "
                    "On Microsoft Entra, it holds your own tenant's id."
                )
            text = f"The sign-in at {issuer} failed ({_reason(error)}). The log says more."
        except (httpx2.HTTPError, ValueError, RuntimeError) as error:
            text = f"{issuer} does not answer as an OIDC provider ({_reason(error)})."
        else:
            return
        log.warning("A single sign-on failed. %s %s", text, advice)
        raise RelayError(text) from None


def _subject(claims: Claims) -> str:
    return f"OIDC subject {clipped(str(claims['sub']))}"


def _reason(error: Exception) -> str:
    """Never the provider's own description, which may echo a secret."""
    if isinstance(error, InvalidIDTokenError | InvalidUserInfoError):
        return clipped(str(error.description or error.error)).rstrip(".")
    if isinstance(error, AuthlibBaseError | JoseError):
        return clipped(str(error.error))
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return type(error).__name__
