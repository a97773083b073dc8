"""A stand-in for a model, for tests of programs that use the relay."""

from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any

from relay.errors import ModelError
from relay.models.chunks import Chunk
from relay.models.model import ChatMessage, Profile

Line = str | Sequence[Chunk] | Callable[[Sequence[ChatMessage]], str]


class ScriptedModel:
    """Gives its replies in order. Each is text, a list of chunks, or a function of the messages."""

    def __init__(self, *replies: Line, profile: Profile | None = None) -> None:
        self.profile = profile or Profile()
        self.requests: list[Sequence[ChatMessage]] = []
        self.options: list[dict[str, Any]] = []
        self._replies = list(replies)

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        self.requests.append(messages)
        self.options.append(options)
        if not self._replies:
            raise ModelError("The script has no more replies.")
        reply = self._replies.pop(0)
        reply = reply(messages) if callable(reply) else reply
        for chunk in [reply] if isinstance(reply, str) else reply:
            yield chunk
