"""A model whose replies are kept in a file, so that a run can be resumed or judged again."""

import hashlib
import json
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from relay.calls.call import ToolCall
from relay.errors import RelayError
from relay.models.chunks import Chunk, CutOff, ProviderState, RefusedCall, Usage
from relay.models.model import ChatMessage, Model, discovered_profile, gives_details, profile_of
from relay.text import encodable


@dataclass
class RecordedReply:
    request: str
    """A digest, so a changed prompt or model is asked afresh."""
    seconds: float = 0
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    cut_off: bool = False
    usage: Usage | None = None
    provider_state: dict[str, Any] | None = None
    refused: list[RefusedCall] = field(default_factory=list)

    def chunks(self) -> Iterator[Chunk]:
        yield self.text
        yield from self.tool_calls
        yield from self.refused
        if self.provider_state:
            yield ProviderState(self.provider_state)
        if self.cut_off:
            yield CutOff()
        if self.usage:
            yield self.usage


_REPLY = TypeAdapter(RecordedReply)


class Recording:
    def __init__(self, model: Model, name: str, path: Path) -> None:
        self.profile, self.gives_details = profile_of(model), gives_details(model)
        self.given: list[RecordedReply] = []
        self._model, self._name, self._path = model, name, path
        self._kept: dict[str, RecordedReply] | None = None

    async def discover(self) -> None:
        self.profile = await discovered_profile(self._model)

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        key = hashlib.sha256(json.dumps([self._name, messages, options]).encode()).hexdigest()
        reply = self._replies().get(key)
        if reply:
            self.given.append(reply)
            for chunk in reply.chunks():
                yield chunk
            return
        reply, began = RecordedReply(key), time.monotonic()
        # A reader that stops at an invented result has had the whole reply.
        with suppress(GeneratorExit):
            async with aclosing(self._model.stream(messages, **options)) as chunks:
                async for chunk in chunks:
                    _note(reply, chunk)
                    yield chunk
        reply.seconds = time.monotonic() - began
        self._keep(reply)

    def _replies(self) -> dict[str, RecordedReply]:
        if self._kept is None:
            self._kept = {}
            self._append(b"")
            for line in self._path.read_bytes().splitlines():
                # The last line of an interrupted run may be half written.
                with suppress(ValidationError):
                    reply = _REPLY.validate_json(line)
                    self._kept[reply.request] = reply
        return self._kept

    def _keep(self, reply: RecordedReply) -> None:
        self.given.append(reply)
        self._replies()[reply.request] = reply
        self._append(b"\n" + _REPLY.dump_json(reply))

    def _append(self, data: bytes) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise RelayError(f"{self._path} cannot be written: {error.strerror}.") from None


def _note(reply: RecordedReply, chunk: Chunk) -> None:
    match chunk:
        case str():
            reply.text += encodable(chunk)
        case ToolCall():
            reply.tool_calls.append(chunk)
        case Usage():
            reply.usage = chunk
        case ProviderState():
            reply.provider_state = chunk.data
        case RefusedCall():
            reply.refused.append(chunk)
        case CutOff():
            reply.cut_off = True
