"""One step of a turn: ask the model, and store its reply."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from relay.assistant import window
from relay.assistant.transcript import Transcriber
from relay.conversation.messages import Compaction, Message, Stop
from relay.engine import Engine
from relay.errors import ModelError, WindowExceededError
from relay.formats.call_format import FormatName, format_class
from relay.models.chunks import Prose, Usage
from relay.models.model import Model, Profile, name_of
from relay.prompt.tokens import tokens_in
from relay.small_models.guidance import Guidance
from relay.telemetry import Observed
from relay.text import compact_json

INTERRUPTED = Stop("interrupted", "The reply was stopped.")
Append = Callable[..., Awaitable[None]]


class ModelStep:
    def __init__(
        self,
        engine: Engine,
        profile: Profile,
        calls: FormatName,
        instructions: str,
        options: Mapping[str, Any],
    ) -> None:
        self._engine, self._profile, self._options = engine, profile, dict(options)
        # At some three characters a token, the prompt may fill a third of the window.
        budget = min(engine.limits.prompt_budget, profile.prompt_budget or profile.window)
        self._format = format_class(calls)(engine, budget)
        theirs = options.get("tools", [])
        self._client_tools = {tool["function"]["name"] for tool in theirs}
        if own := self._format.tools():
            unlike = (tool for tool in own if tool["function"]["name"] not in self._client_tools)
            self._options["tools"] = [*unlike, *theirs]
        tools = self._options.get("tools")
        self._room = profile.room - (tokens_in(compact_json(tools)) if tools else 0)
        # A server takes one constraint at a time.
        is_free = not {"tools", "response_format"} & self._options.keys()
        self.guidance = Guidance(self._format, profile, may_constrain=is_free)
        self._transcriber = Transcriber(self._format, self.guidance)
        self._opening = self.guidance.opening
        if instructions:
            self._opening[0]["content"] += f"\n\n{instructions}"

    async def offer(self, request: str) -> str:
        """The commands that go along with a user's message."""
        prompts, budget = self._engine.prompts, self._format.budget
        if prompts.listing(budget).is_partial:
            return await asyncio.to_thread(prompts.offer, request, budget)
        return await self.guidance.reminder(request)

    async def run(
        self,
        model: Model,
        messages: Sequence[Message],
        append: Append,
        turn: Observed,
        *,
        in_words: bool,
    ) -> AsyncGenerator[Prose | Usage]:
        chat = self._transcriber.chat(self._opening, messages)
        if not window.fits(chat, self._room):
            await append(self._room_made(messages, self._room))
            return
        asked, chat, steering = self.guidance.request(model, chat, messages, in_words=in_words)
        reader = self._format.reader(self._client_tools, opens_think=self._profile.opens_think)
        try:
            with Observed("model", turn, model=name_of(model)) as seen:
                async with aclosing(asked.stream(chat, **steering | self._options)) as chunks:
                    async for chunk in chunks:
                        if text := reader.feed(chunk):
                            yield Prose(text)
                        if reader.scanner.stopped:
                            break
                seen.facts["status"] = "ok"
                if usage := reader.usage:
                    seen.facts |= {"prompt_tokens": usage.prompt, "reply_tokens": usage.completion}
        except WindowExceededError:
            await append(self._room_made(messages, window.tokens(chat)))
        except ModelError as error:
            await append(*reader.shown(), Stop("model_error", str(error)))
        except (asyncio.CancelledError, GeneratorExit):
            await append(*reader.shown(), INTERRUPTED)
            raise
        else:
            rest, reply = reader.finish()
            reply = self.guidance.amended(reply, messages)
            await append(reply)
            if rest:
                yield Prose(rest)
            if reader.usage or "stream_options" in self._options:
                # A server's own count comes last, so it is lost when a reply is stopped early.
                written = reply.text + "".join(call.text for call in reply.calls)
                yield reader.usage or Usage(window.tokens(chat), tokens_in(written))

    def _room_made(self, messages: Sequence[Message], room: int) -> Compaction | Stop:
        room -= window.tokens(self._opening)
        text = (
            f"This does not fit the model's context window (taken to be {self._profile.window:,} "
            "tokens). Send less, load fewer plugins, or set `window` if the model's is larger."
        )
        return window.compaction(messages, self._transcriber, room) or Stop("context_full", text)
