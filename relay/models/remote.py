"""A model on a server, in any of four protocols."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from relay import extras
from relay.errors import ModelError
from relay.models.apis import Api
from relay.models.chunks import Chunk
from relay.models.clients.endpoint import ModelEndpoint, endpoint_for
from relay.models.discovery import RETRY_SECONDS, SMALL_WINDOW, ServerFacts, server_facts
from relay.models.families import known_profile
from relay.models.model import ChatMessage, Profile
from relay.wording import worded

if TYPE_CHECKING:
    from relay.models.clients.chat_completions import ChatCompletionsClient
    from relay.models.clients.pydantic_ai_client import ProviderClient

_OLLAMA_PORT = 11434
_SDKS = {"responses": "openai", "anthropic": "anthropic", "gemini": "google.genai"}


class RemoteModel:
    """`stated` holds fields of `Profile` that win over what is known or discovered.

    A whole `profile`, given here or assigned later, is used as it is.
    """

    gives_details = True

    def __init__(
        self,
        name: str,
        *,
        api: Api = "openai",
        base_url: str | None = None,
        api_key: str | None = None,
        options: Mapping[str, Any] | None = None,
        profile: Profile | None = None,
        stated: Mapping[str, Any] | None = None,
        key_variable: str | None = None,
    ) -> None:
        self._endpoint = endpoint_for(name, api, base_url, api_key, key_variable)
        self.name, self.api, self.base_url = name, api, self._endpoint.url
        self._options, self._stated = dict(options or {}), dict(stated or {})
        self._client: ChatCompletionsClient | ProviderClient | None = None
        self._opening, self._discovering = asyncio.Lock(), asyncio.Lock()
        self._ask_again_at = 0.0
        # Ollama drops the start of a long chat without an error, so its small default is assumed.
        small = self._endpoint.origin.port == _OLLAMA_PORT
        self._derived = self._profile_with(ServerFacts({"window": SMALL_WINDOW} if small else {}))
        self.profile = profile or self._derived

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def discover(self) -> None:
        """Updates `profile` with what the server tells. It seldom asks, and never fails."""
        async with self._discovering:
            if self.profile is not self._derived or time.monotonic() < self._ask_again_at:
                return
            facts = await server_facts(self._endpoint)
            self._ask_again_at = time.monotonic() + (facts.good_for if facts else RETRY_SECONDS)
            if facts and self.profile is self._derived:
                self.profile = self._derived = self._profile_with(facts)

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        """Without `details`, Chat Completions is sent nothing optional but the options."""
        options = {**self._options, **options}
        details = bool(options.pop("details", False))
        client = self._client or await self._open()
        async with aclosing(client.stream(messages, options, details=details)) as chunks:
            async for chunk in chunks:
                yield chunk

    def _profile_with(self, facts: ServerFacts) -> Profile:
        profile = replace(known_profile(self.name, self.api), **facts.profile | self._stated)
        # Stating a larger window does not make the server hold it.
        if facts.drops_beyond and facts.drops_beyond < profile.window:
            return replace(profile, window=facts.drops_beyond)
        return profile

    async def _open(self) -> "ChatCompletionsClient | ProviderClient":
        endpoint = self._endpoint
        if advice := _missing_extra(endpoint.api):
            raise ModelError(advice)
        if not endpoint.key and endpoint.is_usual:
            advice = worded(
                terminal=f"set {endpoint.key_variable}, or name another server with --base-url",
                page="the server's owner can add the model with its key, under Models",
            )
            raise ModelError(f"No key: {advice}.")
        async with self._opening:
            if not self._client:
                # Importing an SDK takes seconds, in which other conversations must go on.
                self._client = await asyncio.to_thread(_client_for, endpoint)
            return self._client


def _missing_extra(api: Api) -> str | None:
    if api == "openai":
        return extras.missing("openai", "A model on a server")
    return extras.missing("providers", f"The `{api}` protocol", "pydantic_ai", _SDKS[api])


def _client_for(endpoint: ModelEndpoint) -> "ChatCompletionsClient | ProviderClient":
    if endpoint.api == "openai":
        from relay.models.clients.chat_completions import ChatCompletionsClient

        return ChatCompletionsClient(endpoint)
    from relay.models.clients.pydantic_ai_client import ProviderClient

    return ProviderClient(endpoint)
