"""One step of a turn: ask the model, and store its reply."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any, TypeVar

from relay.assistant import window
from relay.assistant.images import images_in
from relay.assistant.old_results import asset_of
from relay.assistant.transcript import Transcriber, last_compaction
from relay.conversation.answers import as_continuation
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Compaction, ModelMessage, Outcome, Stop
from relay.engine import Engine
from relay.errors import ModelError, WindowExceededError
from relay.formats.call_format import FormatName, format_class
from relay.models.bounded import bounded_reply
from relay.models.chunks import Prose, Usage
from relay.models.model import ChatMessage, Model, Profile, gives_details, name_of
from relay.prompt.tokens import tokens_in
from relay.small_models.guidance import Guidance
from relay.store.db.guard import check_account
from relay.telemetry import Observed
from relay.text import compact_json
from relay.workers import QUICK_CHARS, computed

T = TypeVar("T")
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
        self._engine, self.profile = engine, profile
        self._given_options, self._options = options, dict(options)
        # At some three characters a token, the prompt may fill a third of the window.
        budget = min(engine.limits.prompt_budget, profile.prompt_budget or profile.window)
        self._format = format_class(calls)(engine, budget)
        theirs = options.get("tools", [])
        their_names = {tool["function"]["name"] for tool in theirs}
        if own := self._format.tools():
            unlike = (tool for tool in own if tool["function"]["name"] not in their_names)
            self._options["tools"] = [*unlike, *theirs]
        tools = self._options.get("tools")
        self._room = profile.room - (tokens_in(compact_json(tools)) if tools else 0)
        # A server takes one constraint at a time.
        is_free = not {"tools", "response_format"} & self._options.keys()
        self.guidance = Guidance(self._format, profile, may_constrain=is_free)
        self._transcriber = Transcriber(self._format, self.guidance)
        self._opening = self.guidance.opening()
        if instructions:
            self._opening[0]["content"] += f"\n\n{instructions}"

    async def offer(self, request: str) -> str:
        """The commands that go along with a user's message."""
        prompts, budget = self._engine.prompts, self._format.budget
        if not prompts.listing(budget).is_partial:
            return ""
        return await asyncio.to_thread(prompts.offer, request, budget)

    async def run(
        self,
        model: Model,
        conversation: Conversation,
        append: Append,
        turn: Observed,
        *,
        in_words: bool,
    ) -> AsyncGenerator[Prose | Usage]:
        messages, chat = conversation.messages, await self._chat(model, conversation)
        if not window.fits(chat, self._room):
            await append(await self._room_made(conversation, self._room))
            return
        chat, steering = self.guidance.request(chat, messages, in_words=in_words)
        await check_account()
        chunks = bounded_reply(model, chat, steering | self._options, self._engine.limits)
        reader = self._format.reader(self._given_options, opens_think=self.profile.opens_think)

        async def break_off(stop: Stop) -> None:
            shown = reader.shown()
            shown = shown and as_continuation(shown, reader.lead, messages)
            await append(*([replace(shown, model=name_of(model))] if shown else []), stop)

        async def read(size: int, work: Callable[..., T], *arguments: Any) -> T:
            return await computed(conversation.user, size > QUICK_CHARS, work, *arguments)

        try:
            with Observed("model", turn, model=name_of(model)) as seen:
                async with aclosing(self.guidance.watched(chunks)) as watched:
                    async for chunk in watched:
                        if text := await read(reader.work_for(chunk), reader.feed, chunk):
                            yield Prose(text)
                        if reader.scanner.stopped:
                            break
                seen.facts["status"] = "ok"
                if usage := reader.usage:
                    seen.facts |= {"prompt_tokens": usage.prompt, "reply_tokens": usage.completion}
            rest, reply = await read(reader.size, reader.finish)
        except WindowExceededError:
            await append(await self._room_made(conversation, window.tokens(chat)))
        except ModelError as error:
            await break_off(Stop("model_error", str(error), error.status))
        except (asyncio.CancelledError, GeneratorExit):
            await break_off(INTERRUPTED)
            raise
        else:
            usage = self._usage(model, reader.usage, chat, reply)
            reply = replace(reply, model=name_of(model), usage=usage)
            reply = as_continuation(reply, reader.lead, messages)
            await append(reply, *_stop_if_empty(reply))
            if rest:
                yield Prose(rest)
            if usage:
                yield usage

    async def _chat(self, model: Model, conversation: Conversation) -> list[ChatMessage]:
        store = self._engine.options.assets
        images = await images_in(conversation, store) if self.profile.sees_images else {}
        chat = self._transcriber.chat(self._opening, conversation.messages, images)
        if not gives_details(model):
            for message in chat:
                message.pop("provider_state", None)
        return chat

    def _usage(
        self, model: Model, counted: Usage | None, chat: list[ChatMessage], reply: ModelMessage
    ) -> Usage | None:
        """A server's own count comes last, so it is estimated when a reply is stopped early."""
        if not counted and (gives_details(model) or "stream_options" in self._options):
            written = reply.reasoning + reply.text + "".join(call.text for call in reply.calls)
            counted = Usage(window.tokens(chat), tokens_in(written))
        if counted and counted.cost is None and self.profile.price:
            return replace(counted, cost=self.profile.price.of(counted))
        return counted

    async def _room_made(self, conversation: Conversation, room: int) -> Compaction | Stop:
        room -= window.tokens(self._opening)
        if cut := window.compaction(conversation.messages, self._transcriber, room):
            await self._keep_results(conversation, cut)
            return cut
        text = (
            f"This does not fit the model's context window (taken to be {self.profile.window:,} "
            "tokens). Send less, load fewer plugins, or set `window` if the model's is larger."
        )
        return Stop("context_full", text)

    async def _keep_results(self, conversation: Conversation, cut: Compaction) -> None:
        """Before the model sees their handles."""
        before = last_compaction(conversation.messages)
        start = max(cut.first, before.results if before.shrunk else 0)
        store, most_bytes = self._engine.options.assets, self._engine.limits.asset_bytes
        for message in conversation.messages[start : cut.results]:
            if isinstance(message, Outcome) and (asset := asset_of(message)):
                await store.put(conversation.user, asset, most_bytes)


def _stop_if_empty(reply: ModelMessage) -> list[Stop]:
    if reply.text.strip() or reply.calls or reply.handed or reply.cut_off:
        return []
    if reply.reasoning:
        return [Stop("empty_reply", "The model reasoned, but gave no answer. Try again.")]
    return [Stop("empty_reply", "The model's reply was empty. Try again.")]
