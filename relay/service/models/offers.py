"""The models that this machine has at hand, to offer on the first start."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from relay.address import AddressError, origin_of
from relay.models import local
from relay.models.apis import APIS, Api
from relay.models.discovery import ollama_models
from relay.service.config import ModelSettings
from relay.service.models.opening import LOCAL

_OLLAMA_PORT = 11434
# Asking a provider which models it has would send it the key, so each gets a suggestion.
_PROVIDERS: dict[Api, tuple[str, str]] = {
    "anthropic": ("Anthropic", "claude-sonnet-4-5"),
    "openai": ("OpenAI", "gpt-5-mini"),
    "gemini": ("Google", "gemini-2.5-flash"),
}


@dataclass(frozen=True)
class ModelOffer:
    id: str
    title: str
    note: str
    settings: ModelSettings
    takes_name: bool = False
    """The model in `settings` is only a suggestion."""


async def found_offers() -> list[ModelOffer]:
    """Ends with the built-in model, and is empty if that would be the only one."""
    found = [*await _from_ollama(), *_from_keys()]
    if not found:
        return []
    title = f"{PurePath(local.DEFAULT).name}, built in"
    note = "Small, and runs on this machine. Its first use downloads some gigabytes."
    return [*found, ModelOffer(LOCAL, title, note, ModelSettings(model=LOCAL))]


def ollama_address(host: str) -> str | None:
    """`host` is OLLAMA_HOST, in which the scheme, the host and the port are each optional."""
    scheme, _, rest = host.strip().strip("\"'").rstrip("/").rpartition("://")
    # These tell Ollama to listen everywhere.
    rest = re.sub(r"^(0\.0\.0\.0|\[::\]|::$|)(?=:\d+$|$)", "127.0.0.1", rest)
    if not scheme and not re.search(r":\d+(/|$)", rest):
        rest = f"{rest}:{_OLLAMA_PORT}"
    address = f"{scheme or 'http'}://{rest}"
    return address if _is_address(address) else None


def _is_address(url: str) -> bool:
    try:
        origin_of(url)
    except AddressError:
        return False
    return True


async def _from_ollama() -> list[ModelOffer]:
    if not (address := ollama_address(os.environ.get("OLLAMA_HOST", ""))):
        return []
    note = f"Runs on your Ollama, at {address}."
    return [
        ModelOffer(
            f"ollama:{name}", name, note, ModelSettings(model=name, base_url=f"{address}/v1")
        )
        for name in await ollama_models(address)
    ]


def _from_keys() -> list[ModelOffer]:
    offers = []
    for api, (provider, suggested) in _PROVIDERS.items():
        usual = APIS[api]
        variables = [name for name in usual.key_variables if os.environ.get(name, "").strip()]
        url = os.environ.get(usual.url_variable, "").strip() or usual.base_url
        if variables and _is_address(url):
            settings = ModelSettings(
                model=suggested, api=api, base_url=url, key_variable=variables[0]
            )
            note = f"Sends your chats to {url}, with the key that the server was started with."
            offers.append(ModelOffer(api, provider, note, settings, takes_name=True))
    return offers
