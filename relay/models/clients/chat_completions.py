"""Asks any server that speaks OpenAI's Chat Completions."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

import httpx2
import openai

from relay.models.chunks import Chunk
from relay.models.clients import failures
from relay.models.clients.deltas import Deltas
from relay.models.clients.endings import MALFORMED_CALL, after_refusal
from relay.models.clients.endpoint import ModelEndpoint
from relay.models.clients.quirks import Quirks
from relay.models.model import ChatMessage
from relay.text import read_json

_LONGEST_LINE = 16_000_000


class ChatCompletionsClient:
    def __init__(self, endpoint: ModelEndpoint) -> None:
        self._endpoint, self._quirks = endpoint, Quirks(endpoint)
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            # On aiohttp, a turn takes a third less CPU.
            http_client=openai.DefaultAioHttpClient(**endpoint.http_options()),
        )

    async def aclose(self) -> None:
        await self._sdk.close()

    async def stream(
        self, messages: Sequence[ChatMessage], options: Mapping[str, Any], *, details: bool
    ) -> AsyncGenerator[Chunk]:
        create = self._sdk.chat.completions.with_streaming_response.create
        if details:
            body = self._quirks.body(messages, options)
        else:
            body = {**options, "messages": [_without_state(message) for message in messages]}
        while True:
            try:
                # In `extra_body` the messages skip the SDK's type-driven copy of each one.
                async with (
                    create(
                        model=self._endpoint.model, messages=[], stream=True, extra_body=body
                    ) as reply,
                    aclosing(self._read(reply, Deltas(details))) as chunks,
                ):
                    async for chunk in chunks:
                        yield chunk
                return
            except openai.APIStatusError as error:
                status, said = error.status_code, error.body
            except openai.APIConnectionError as error:
                raise failures.unreachable(self._endpoint, error) from None
            except httpx2.HTTPError:
                raise failures.broke_off(self._endpoint) from None
            if details and (call := failures.refused_call(self._endpoint, said)):
                yield call
                return
            refused = body
            if details and status in (400, 422, 500):
                self._quirks.learn(said)
                body = self._quirks.body(messages, options)
            # Only a changed request is sent again, and there are only so many quirks.
            if body == refused:
                raise failures.refusal(self._endpoint, status, said)

    async def _read(self, reply: Any, deltas: Deltas) -> AsyncGenerator[Chunk]:
        answered = False
        # Raw lines: the SDK's typed chunks would double the CPU of a turn.
        async for data in self._events(reply):
            answered = True
            for chunk in self._chunks_in(data, deltas):
                yield chunk
            if deltas.error:
                break
        for chunk in self._last_chunks(deltas, answered=answered):
            yield chunk

    def _chunks_in(self, data: str, deltas: Deltas) -> Iterator[Chunk]:
        try:
            if data == "[DONE]":
                deltas.ending = deltas.ending or "clean"
            else:
                yield from deltas.read(read_json(data))
        except (ValueError, AttributeError, TypeError, KeyError):
            raise failures.not_a_model(self._endpoint) from None

    def _last_chunks(self, deltas: Deltas, *, answered: bool) -> Iterator[Chunk]:
        endpoint = self._endpoint
        if deltas.error:
            call = failures.refused_call(endpoint, deltas.error)
            if not (call and deltas.details):
                raise failures.refusal(endpoint, failures.status_in(deltas.error), deltas.error)
            yield from after_refusal(call, wrote_text=deltas.wrote_text)
        elif deltas.ending == "bad call" and deltas.details:
            yield from after_refusal(MALFORMED_CALL, wrote_text=deltas.wrote_text)
        elif deltas.ending in ("clean", "cut"):
            yield from deltas.tool_calls()
            yield from deltas.state(endpoint.author)
        elif answered:
            raise failures.broke_off(endpoint, deltas.reason)
        else:
            raise failures.not_a_model(endpoint)

    async def _events(self, reply: Any) -> AsyncIterator[str]:
        if "json" in reply.headers.get("content-type", ""):
            yield await reply.text()  # The server does not stream.
            return
        # Bytes are split, as text would also be split at U+2028, which JSON may hold unescaped.
        rest = b""
        async for block in reply.iter_bytes():
            *lines, rest = (rest + block.replace(b"\r", b"\n")).split(b"\n")
            for line in lines:
                if data := _data_in(line):
                    yield data
            if len(rest) > _LONGEST_LINE:
                raise failures.not_a_model(self._endpoint)
        if data := _data_in(rest):
            yield data


def _data_in(line: bytes) -> str:
    return line[5:].strip().decode(errors="replace") if line.startswith(b"data:") else ""


def _without_state(message: ChatMessage) -> dict[str, Any]:
    return {name: value for name, value in message.items() if name != "provider_state"}
