"""A small model writes too few calls or too many. This ends its loops, and has it go on."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from relay.calls.parser.scanner import parse
from relay.limits import Limits
from relay.manifest.catalog import Catalog
from relay.models.chunks import Chunk, CutOff, Usage
from relay.models.model import ChatMessage, Model
from relay.small_models import grammar
from relay.small_models.leftovers import leftovers, with_further


@dataclass(frozen=True)
class Completing:
    """For llama.cpp, which goes on with an assistant's message that comes last."""

    model: Model
    catalog: Catalog
    limits: Limits
    request: str

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        # Calls are not shown as they are written, so holding them delays nothing.
        held, is_holding, usages = "", True, list[Usage]()
        async with aclosing(self.model.stream(messages, **options)) as chunks:
            async for chunk in chunks:
                if not is_holding:
                    yield chunk
                elif isinstance(chunk, Usage):
                    usages.append(chunk)
                elif isinstance(chunk, str) and (once := _before_loop(held + chunk)):
                    held = once
                    break
                elif isinstance(chunk, str) and _is_calls(held + chunk):
                    held += chunk
                else:
                    is_holding = False
                    for piece in (held, *usages, chunk):
                        yield piece
        if is_holding:
            text, more = await self._completed(messages, held, options)
            yield text
            if usages:
                usages += more
                yield Usage(sum(u.prompt for u in usages), sum(u.completion for u in usages))

    async def _completed(
        self, messages: Sequence[ChatMessage], written: str, options: dict[str, Any]
    ) -> tuple[str, list[Usage]]:
        calls = parse(written, self.catalog, self.limits)
        is_sound = calls and not any(call.error for call in calls)
        if not is_sound or not (wanted := leftovers(self.request, calls)):
            return written, []
        held_to = grammar.as_options(grammar.more_grammar(self.catalog, len(wanted)), "llama.cpp")
        chat = [*messages, ChatMessage(role="assistant", content=written.rstrip())]
        chunks = [chunk async for chunk in self.model.stream(chat, **options | held_to)]
        text = "" if CutOff() in chunks else "".join(c for c in chunks if isinstance(c, str))
        calls = with_further(calls, parse(text, self.catalog, self.limits), wanted)
        return "\n".join(call.text for call in calls), [c for c in chunks if isinstance(c, Usage)]


def _is_calls(text: str) -> bool:
    return all(line.startswith("!") for line in text.split("\n") if line)


def _before_loop(text: str) -> str | None:
    *lines, _ = text.split("\n")
    for at, line in enumerate(lines):
        if line.startswith("!") and line in lines[:at]:
            return "\n".join(lines[:at])
    return None
