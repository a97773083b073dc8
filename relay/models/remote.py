"""Any server that speaks OpenAI's Chat Completions."""

import json
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from relay import extras
from relay.address import AddressError, Origin, Reach, origin_of, reach_of
from relay.errors import ModelError, WindowExceededError
from relay.models.apis import APIS, Api
from relay.models.chunks import Chunk
from relay.models.deltas import Deltas
from relay.models.model import ChatMessage, Profile
from relay.text import clipped

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_OPENAI = "https://api.openai.com/v1"
_OLLAMA_PORT = 11434
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|prompt is too long|too many tokens", re.I
)


class RemoteModel:
    """Sends nothing optional but `options`, as each such field is rejected by some server."""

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
        self.name, self.api, usual = name, api, APIS[api]
        self._url = (base_url or os.environ.get(usual.url_variable) or usual.base_url).rstrip("/")
        self.base_url = self._url
        self._key = (api_key or os.environ.get(key_variable or usual.key_variables[0], "")).strip()
        self._options = dict(options or {})
        try:
            self._origin: Origin = origin_of(self._url)
        except AddressError as error:
            raise ModelError(f"The model's base URL {error}, as in {_OPENAI}.") from None
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("The API key holds a character that no key has; copy it again.")
        # Ollama drops the start of a long chat without an error, so its small default is assumed.
        small = self._origin.port == _OLLAMA_PORT
        self.profile = profile or replace(
            Profile(window=4096) if small else Profile(), **stated or {}
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if client := self.__dict__.pop("_client", None):
            await client.close()

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        if advice := extras.missing("openai", "A model on a server"):
            raise ModelError(advice)
        import httpx2
        import openai

        if not self._key and self._url == _OPENAI:
            raise ModelError("No key: set OPENAI_API_KEY, or name another server with --base-url.")
        create = self._client.chat.completions.with_streaming_response.create
        # In `extra_body` the messages skip the SDK's type-driven copy of each one.
        body = {**self._options, **options, "messages": messages}
        try:
            async with create(model=self.name, messages=[], stream=True, extra_body=body) as reply:
                deltas, answered = Deltas(), False
                # Raw lines: the SDK's typed chunks would double the CPU of a turn.
                async for data in _events(reply):
                    answered = True
                    for piece in self._pieces(data, deltas):
                        yield piece
                if not deltas.finished:
                    raise ModelError(self._broke_off() if answered else self._not_a_model())
                for call in deltas.tool_calls():
                    yield call
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, error.body) from None
        except openai.APIConnectionError:
            advice = "Check --base-url or OPENAI_BASE_URL, and that the server is running."
            raise ModelError(
                f"No answer from the model's server at {self._url}. {advice}"
            ) from None
        except httpx2.HTTPError:
            raise ModelError(self._broke_off()) from None

    @cached_property
    def _client(self) -> "AsyncOpenAI":
        import openai

        # A proxy from the environment cannot reach this machine's own servers.
        public = reach_of(self._origin.host) is Reach.PUBLIC
        return openai.AsyncOpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            # On aiohttp, a turn takes a third less CPU.
            http_client=openai.DefaultAioHttpClient(trust_env=public),
        )

    def _pieces(self, data: str, deltas: Deltas) -> Iterator[Chunk]:
        try:
            if data == "[DONE]":
                deltas.finished = True
            elif (event := json.loads(data)).get("error"):
                raise self._refusal(500, event)
            else:
                yield from deltas.read(event)
        except (ValueError, AttributeError, TypeError, KeyError):
            raise ModelError(self._not_a_model()) from None

    def _refusal(self, status: int, body: object) -> ModelError:
        said = _message_in(body)
        said = clipped(
            " ".join((said.replace(self._key, "***") if self._key else said).split()), 300
        )
        if status in (401, 403):
            # Not quoted: servers echo part of the key here.
            return ModelError(f"{self._url} refused the key (HTTP {status}). Check OPENAI_API_KEY.")
        if status != 429 and _TOO_LONG.search(said):
            return WindowExceededError(said)
        if status == 404:
            return ModelError(
                f"{self._url} has no model `{self.name}`, or is the wrong address (most end in "
                f"/v1). Check --model and --base-url. It said: {said}"
            )
        return ModelError(f"The server of `{self.name}` answered HTTP {status}: {said}")

    def _broke_off(self) -> str:
        return f"The reply from {self._url} broke off. Try again."

    def _not_a_model(self) -> str:
        return f"{self._url} did not answer as a chat model. Check --base-url; most end in /v1."


async def _events(reply: Any) -> AsyncIterator[str]:
    if "json" in reply.headers.get("content-type", ""):
        yield await reply.text()  # The server does not stream.
        return
    async for line in reply.iter_lines():
        if line.startswith("data:") and (data := line[5:].strip()):
            yield data


def _message_in(body: object) -> str:
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if isinstance(body, dict):
        inner = body.get("error") or body.get("message") or body.get("detail")
        return _message_in(inner) if inner else json.dumps(body)
    return str(body or "nothing more")
