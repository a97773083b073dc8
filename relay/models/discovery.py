"""Asks a model's server for the model's window, whether it sees images, and its price."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from relay import extras
from relay.errors import ModelError
from relay.models.apis import ANTHROPIC_VERSION
from relay.models.clients.endpoint import ModelEndpoint, endpoint_for
from relay.models.model import Price

if TYPE_CHECKING:
    import httpx2

SMALL_WINDOW = 4096
"""What Ollama and LM Studio give a model unless they are told otherwise."""
RETRY_SECONDS = 10
_ANSWER_SECONDS, _LOAD_SECONDS, _LIST_SECONDS = 5, 120, 2
# The names of vLLM and SGLang, OpenRouter and Together, Groq, and Mistral.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")


@dataclass(frozen=True)
class ServerFacts:
    profile: dict[str, Any] = field(default_factory=dict)
    """Fields of `Profile`."""
    drops_beyond: int | None = None
    """The server silently drops old turns beyond this many tokens."""
    good_for: float = 600
    """In seconds."""


async def server_facts(endpoint: ModelEndpoint) -> ServerFacts | None:
    """None if the server cannot be asked now."""
    if endpoint.is_usual and (not endpoint.key or endpoint.api in ("openai", "responses")):
        return ServerFacts()  # OpenAI tells nothing, and the others tell nobody without a key.
    try:
        async with _probe(endpoint) as probe:
            return await _facts(probe)
    except _NoAnswerError:
        return None


async def ollama_models(url: str) -> list[str]:
    """The chat models of the Ollama at `url`, newest first. Empty if none answers there."""
    try:
        # Any key in the environment is for another server.
        endpoint = endpoint_for("", "openai", url, "none", None)
        async with _probe(endpoint) as probe:
            tags = _objects(await probe.ask("/api/tags", seconds=_LIST_SECONDS), "models")
            names = [tag["name"] for tag in tags if isinstance(tag.get("name"), str)]
            shown = await asyncio.gather(*(_can_chat(probe, name) for name in names))
    except (_NoAnswerError, ModelError):
        return []
    return [name for name, can_chat in zip(names, shown, strict=True) if can_chat]


class _NoAnswerError(Exception):
    pass


@dataclass(frozen=True)
class _Probe:
    endpoint: ModelEndpoint
    http: "httpx2.AsyncClient"

    async def ask(self, path: str, body: Any = None, seconds: float = _ANSWER_SECONDS) -> Any:
        """The JSON at `path` below the server's root, or None if it has no such route."""
        import httpx2

        method, url = "POST" if body else "GET", self.endpoint.root + path
        try:
            async with asyncio.timeout(seconds):
                reply = await self.http.request(method, url, json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
            raise _NoAnswerError from None
        if reply.status_code in (429, 502, 503, 504):
            raise _NoAnswerError  # llama.cpp answers 503 while it loads.
        try:
            return reply.json() if reply.is_success else None
        except (ValueError, RecursionError):
            return None


@asynccontextmanager
async def _probe(endpoint: ModelEndpoint) -> AsyncIterator[_Probe]:
    if extras.missing("openai", "A model on a server"):
        raise _NoAnswerError
    import httpx2

    headers = endpoint.key_headers()
    if endpoint.api == "anthropic":
        headers["anthropic-version"] = ANTHROPIC_VERSION
    try:
        http = httpx2.AsyncClient(headers=headers, timeout=None, **endpoint.http_options())
    except (ModelError, ValueError, ImportError):
        raise _NoAnswerError from None  # The request for a reply will say what is wrong.
    async with http:
        yield _Probe(endpoint, http)


async def _facts(probe: _Probe) -> ServerFacts:
    """Nothing is posted until a GET has shown that the server is an Ollama."""
    ask = {"anthropic": _anthropic, "gemini": _gemini}.get(probe.endpoint.api, _model_list)
    listed = await ask(probe)
    if "window" in listed or probe.endpoint.is_usual:
        return ServerFacts(listed)
    for ask_own_route in (_ollama, _llama_cpp, _lm_studio):
        if facts := await ask_own_route(probe):
            return facts
    return ServerFacts(listed)


async def _anthropic(probe: _Probe) -> dict[str, Any]:
    model = await probe.ask(f"/v1/models/{quote(probe.endpoint.model, safe='')}")
    images = _at(model, "capabilities", "image_input", "supported")
    return _profile(_at(model, "max_input_tokens"), images)


async def _gemini(probe: _Probe) -> dict[str, Any]:
    name = quote(probe.endpoint.model.removeprefix("models/"), safe="")
    return _profile(_at(await probe.ask(f"/v1beta/models/{name}"), "inputTokenLimit"))


async def _model_list(probe: _Probe) -> dict[str, Any]:
    name, version = probe.endpoint.model, probe.endpoint.url.removeprefix(probe.endpoint.root)
    models = _objects(await probe.ask(f"{version}/models"), "data")
    # At OpenRouter, a suffix such as `:nitro` only chooses among a model's providers.
    model = _named(models, "id", name) or _named(models, "id", name.rpartition(":")[0])
    windows: list[Any] = [model.get(key) for key in _WINDOW_FIELDS]
    windows.append(_at(model, "top_provider", "context_length"))
    images = _has(_at(model, "architecture", "input_modalities"), "image")
    profile = _profile(
        min((window for window in windows if _is_window(window)), default=None),
        _at(model, "capabilities", "vision") if images is None else images,
        _has(model.get("supported_parameters"), "tools"),
    )
    if price := _price(model.get("pricing")):
        profile["price"] = price
    return profile


async def _ollama(probe: _Probe) -> ServerFacts | None:
    if not isinstance(_at(await probe.ask("/api/ps"), "models"), list):
        return None
    name = probe.endpoint.model
    shown = await probe.ask("/api/show", {"model": name})
    abilities = _at(shown, "capabilities")
    images, tools = _has(abilities, "vision"), _has(abilities, "tools")
    if _at(shown, "remote_host"):
        # A cloud model is never loaded here, and has its whole window.
        family = _at(shown, "model_info", "general.architecture")
        window = _at(shown, "model_info", f"{family}.context_length")
        return ServerFacts(_profile(window, images, tools))
    try:
        # Even a loaded model is loaded: another client may have chosen its present window, which
        # a chat request would replace by the default. With no prompt, nothing is generated.
        await probe.ask("/api/generate", {"model": name}, _LOAD_SECONDS)
        loaded = _objects(await probe.ask("/api/ps"), "models")
    except _NoAnswerError:
        loaded = []
    model = _named(loaded, "name", name) or _named(loaded, "name", f"{name}:latest")
    if _is_window(window := model.get("context_length")):
        return ServerFacts(_profile(window, images, tools), drops_beyond=window, good_for=60)
    return ServerFacts(_profile(SMALL_WINDOW, images, tools), good_for=RETRY_SECONDS)


async def _llama_cpp(probe: _Probe) -> ServerFacts | None:
    # The name matters only to a server with several models.
    props = await probe.ask(f"/props?model={quote(probe.endpoint.model, safe='')}")
    if not _is_window(window := _at(props, "default_generation_settings", "n_ctx")):
        return None
    tools = _at(props, "chat_template_caps", "supports_tool_calls")
    return ServerFacts(_profile(window, _at(props, "modalities", "vision"), tools), good_for=60)


async def _lm_studio(probe: _Probe) -> ServerFacts | None:
    name = probe.endpoint.model
    for model in _objects(await probe.ask("/api/v1/models"), "models"):
        instances = _objects(model, "loaded_instances")
        instance = _named(instances, "id", name)
        if not instance and model.get("key") != name:
            continue
        images = _at(model, "capabilities", "vision")
        window = _at(instance or next(iter(instances), {}), "config", "context_length")
        if _is_window(window):
            return ServerFacts(_profile(window, images), good_for=60)
        # The first chat request loads it.
        return ServerFacts(_profile(SMALL_WINDOW, images), good_for=0)
    return None


async def _can_chat(probe: _Probe, name: str) -> bool:
    try:
        shown = await probe.ask("/api/show", {"model": name}, _LIST_SECONDS)
    except _NoAnswerError:
        shown = None
    can_chat = _has(_at(shown, "capabilities"), "completion")
    return "embed" not in name if can_chat is None else can_chat


def _profile(window: Any, images: Any = None, tools: Any = None) -> dict[str, Any]:
    profile: dict[str, Any] = {}
    if _is_window(window):
        profile["window"] = window
    if isinstance(images, bool):
        profile["sees_images"] = images
    # That a server takes tools does not show that they work best.
    if tools is False:
        profile["calls"] = "text"
    return profile


def _price(pricing: Any) -> Price | None:
    """OpenRouter gives dollars a token, as text, and -1 if the price varies."""
    try:
        prompt, completion = (float(pricing[key]) * 1e6 for key in ("prompt", "completion"))
        cached = float(pricing["input_cache_read"]) * 1e6 if "input_cache_read" in pricing else None
    except (TypeError, KeyError, ValueError):
        return None
    is_fixed = all(0 <= amount < math.inf for amount in (prompt, completion, cached or 0))
    return Price(prompt, completion, cached) if is_fixed else None


def _is_window(value: Any) -> bool:
    return type(value) is int and value > 0


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _objects(value: Any, key: str) -> list[dict[str, Any]]:
    """The objects in the list under `key`. Some servers send the bare list."""
    items = value if isinstance(value, list) else _at(value, key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _named(models: list[dict[str, Any]], key: str, name: str) -> dict[str, Any]:
    return next((model for model in models if str(model.get(key)).lower() == name.lower()), {})


def _has(items: Any, item: str) -> bool | None:
    return item in items if isinstance(items, list) else None
