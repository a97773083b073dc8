"""One model on one server: its address, its key, and how to connect."""

import hashlib
import os
import ssl
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from relay.address import AddressError, Origin, origin_of
from relay.errors import ModelError
from relay.models.apis import APIS, Api
from relay.net.exchange import NotSentError
from relay.net.proxies import Proxies
from relay.text import listed
from relay.wording import worded


@dataclass(frozen=True)
class ModelEndpoint:
    model: str
    api: Api
    url: str
    origin: Origin
    key: str = field(repr=False)
    key_variable: str

    @property
    def is_usual(self) -> bool:
        """Whether the server is that of the protocol's own provider."""
        return self.root == _without_version(APIS[self.api].base_url)

    @property
    def root(self) -> str:
        return _without_version(self.url)

    @property
    def author(self) -> str:
        """Marks stored state as this model's. It is a digest, as users can read their messages."""
        whose = f"{self.api} {self.origin.host} {self.model}"
        return hashlib.sha256(whose.encode(errors="replace")).hexdigest()[:16]

    def key_headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        if self.api == "anthropic":
            return {"x-api-key": self.key}
        if self.api == "gemini":
            return {"x-goog-api-key": self.key}
        return {"Authorization": f"Bearer {self.key}"}

    def http_options(self) -> dict[str, Any]:
        """Arguments for an httpx2 client."""
        try:
            # Given no context, a client without `trust_env` would ignore SSL_CERT_FILE as well.
            context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        except OSError:
            if self.origin.scheme == "https":
                text = worded(
                    terminal="SSL_CERT_FILE must name a file of PEM certificates.",
                    page="The server's trusted certificates cannot be read; tell its owner.",
                )
                raise ModelError(text) from None
            context = _tls_context(None, None)
        try:
            proxy = Proxies().to(self.origin)
        except NotSentError as error:
            raise ModelError(f"{error}.") from None
        return {"verify": context, "trust_env": False, "proxy": proxy}


def endpoint_for(
    model: str, api: Api, url: str | None, key: str | None, key_variable: str | None
) -> ModelEndpoint:
    """What is not given comes from the environment, or is what the protocol usually has."""
    if api not in APIS:
        raise ModelError(f"`{api}` is not a model protocol; use one of: {listed(list(APIS))}.")
    usual = APIS[api]
    url = (url or os.environ.get(usual.url_variable) or usual.base_url).rstrip("/")
    try:
        origin = origin_of(url)
    except AddressError as error:
        raise ModelError(f"The model's base URL {error}, as in {usual.base_url}.") from None
    variables = (key_variable,) if key_variable else usual.key_variables
    variable = next((name for name in variables if os.environ.get(name)), variables[0])
    key = (key or os.environ.get(variable, "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise ModelError("The API key holds a character that no key has; copy it again.")
    return ModelEndpoint(model, api, url, origin, key, variable)


def _without_version(url: str) -> str:
    return url.removesuffix("/v1").removesuffix("/v1beta")


@cache
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Shared, since reading the certificates takes longer than a request."""
    import httpx2

    return httpx2.create_ssl_context(trust_env=bool(file or folder))
