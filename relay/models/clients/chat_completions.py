"""Asks any server that speaks OpenAI's Chat Completions."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing
from itertools import groupby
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
        if details:
            body = self._quirks.body(messages, options)
        else:
            body = {**options, "messages": [_without_state(message) for message in messages]}
        while True:
            try:
                async with (
                    aclosing(await self._post(body)) as reply,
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

    async def _post(self, body: Mapping[str, Any]) -> httpx2.Response:
        """The SDK's typed method would copy and check every message."""
        # The SDK's types do not say that a raw response can stream.
        reply: httpx2.Response = await self._sdk.post(  # type: ignore[call-overload]
            "/chat/completions",
            cast_to=httpx2.Response,
            body={"model": self._endpoint.model, "stream": True, **body},
            options={"security": {"bearer_auth": True}},
            stream=True,
        )
        return reply

    async def _read(self, reply: httpx2.Response, deltas: Deltas) -> AsyncGenerator[Chunk]:
        answered = False
        # Raw lines: the SDK's typed chunks would double the CPU of a turn.
        async for events in self._events(reply):
            answered = answered or bool(events)
            chunks, is_readable = _chunks_in(events, deltas)
            for chunk in _joined(chunks) if deltas.details else chunks:
                yield chunk
            if not is_readable:
                raise failures.not_a_model(self._endpoint)
            if deltas.error:
                break
        for chunk in self._last_chunks(deltas, answered=answered):
            yield chunk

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

    async def _events(self, reply: httpx2.Response) -> AsyncIterator[list[str]]:
        """Those that arrived together."""
        if "json" in reply.headers.get("content-type", ""):
            await reply.aread()  # The server does not stream.
            yield [reply.text]
            return
        # Bytes are split, as text would also be split at U+2028, which JSON may hold unescaped.
        rest = b""
        async for block in reply.aiter_bytes():
            *lines, rest = (rest + block.replace(b"\r", b"\n")).split(b"\n")
            yield _data_in(lines)
            if len(rest) > _LONGEST_LINE:
                raise failures.not_a_model(self._endpoint)
        yield _data_in([rest])


def _data_in(lines: list[bytes]) -> list[str]:
    found = (line[5:].strip() for line in lines if line.startswith(b"data:"))
    return [data.decode(errors="replace") for data in found if data]


def _chunks_in(events: list[str], deltas: Deltas) -> tuple[list[Chunk], bool]:
    """Up to the first error, and whether every event could be read."""
    chunks: list[Chunk] = []
    try:
        for data in events:
            if data == "[DONE]":
                deltas.ending = deltas.ending or "clean"
            else:
                chunks += deltas.read(read_json(data))
            if deltas.error:
                break
    except (ValueError, AttributeError, TypeError, KeyError):
        return chunks, False
    return chunks, True


def _joined(chunks: list[Chunk]) -> Iterator[Chunk]:
    """Text that arrived together goes on as one piece, so a process that is behind catches up."""
    for kind, alike in groupby(chunks, type):
        if kind is str:
            yield "".join(map(str, alike))
        else:
            yield from alike


def _without_state(message: ChatMessage) -> dict[str, Any]:
    return {name: value for name, value in message.items() if name != "provider_state"}
