"""`Guidance`, the one way in to this folder. For a capable model it changes nothing."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from relay import extras
from relay.calls.times import EXAMPLE_TIME
from relay.conversation.messages import Message, ModelMessage, Outcome
from relay.conversation.turn import Action, Record, Run, next_action
from relay.formats.call_format import CallFormat
from relay.formats.text import TextFormat
from relay.models.model import ChatMessage, Model, Profile
from relay.prompt.prompts import LONGEST_QUESTION
from relay.small_models.amending import amended
from relay.small_models.guesses import guess_in, is_held, is_held_again, outgrown
from relay.small_models.lessons import lessons
from relay.small_models.phrases import mentions_time, parts_of
from relay.small_models.progress import RequestProgress
from relay.small_models.steering import Steering
from relay.text import one_line


class Guidance:
    def __init__(self, call_format: CallFormat, profile: Profile, *, may_constrain: bool) -> None:
        self._prompts, self._catalog = call_format.engine.prompts, call_format.engine.catalog
        self._limits, self._budget = call_format.engine.limits, call_format.budget
        self._is_small = profile.small
        # Leading a model through a request is done in the words around its `!` lines.
        self._leads = profile.small and isinstance(call_format, TextFormat)
        self.opening = self._small_opening() if self._leads else call_format.opening()
        self._has_lessons = self.opening[-1]["role"] == "user"
        steered = profile if may_constrain else Profile()
        self._steering = Steering(steered, self._catalog, self._has_lessons)

    async def reminder(self, request: str) -> str:
        """The commands to repeat beside a request, as lessons put others before the model."""
        if not self._has_lessons:
            return ""
        extras.require("search", "Help for a small model")
        # Imported late: it brings numpy.
        from relay.small_models.closeness import nearly_named

        entries = await asyncio.to_thread(nearly_named, request, list(self._catalog))
        return self._prompts.offer_of(entries, self._budget)

    def user_text(self, text: str, now: datetime, zone: str, offered: str = "") -> str:
        """A small model copies a date that it has no use for into its calls."""
        first, *others = self._parts_of(text)
        dated = not self._leads or mentions_time(text)
        first = one_line(first) if others else ""
        return self._prompts.user(text, now, zone, offered, dated=dated, first=first)

    def progress(self, request: str | None) -> RequestProgress:
        parts = [] if request is None else self._parts_of(request)
        return RequestProgress(parts, self._prompts, splits=self._leads and bool(parts))

    def hidden(self, messages: Sequence[Message]) -> Collection[int]:
        """The positions of the messages that the model is better off not seeing."""
        return outgrown(messages) if self._leads else ()

    def request(
        self, model: Model, chat: list[ChatMessage], messages: Sequence[Message], *, in_words: bool
    ) -> tuple[Model, list[ChatMessage], dict[str, Any]]:
        """The model to ask, the chat to send, and the options that steer the reply."""
        if self._steering.starts_over(messages, in_words=in_words):
            chat = chat[:-2]
        options = self._steering.options(messages, in_words=in_words)
        return self._steering.completed(model, messages, self._limits), chat, options

    def amended(self, reply: ModelMessage, messages: Sequence[Message]) -> ModelMessage:
        return amended(reply, messages, self._catalog) if self._is_small else reply

    def next_action(self, messages: Sequence[Message], most_steps: int) -> Action:
        """The turn's next step, except that a call with a guessed value is held back."""
        action = next_action(messages, self._catalog, most_steps, is_held)
        if self._is_small and isinstance(action, Run) and not action.reply.direct:
            for index in () if action.approved else action.indexes:
                call = action.reply.calls[index]
                if text := guess_in(call, messages, self._catalog):
                    again = is_held_again(call, messages)
                    return Record(Outcome(index, call, "invalid", text, repeat=again))
        return action

    def _small_opening(self) -> list[ChatMessage]:
        def dated(ask: str) -> str:
            return self.user_text(ask, EXAMPLE_TIME, "UTC")

        taught = lessons(self._prompts, self._budget, dated)
        return taught or self._prompts.opening(self._budget, dated, small=True)

    def _parts_of(self, request: str) -> list[str]:
        """A long text is more likely something pasted. Lessons teach calls in one reply instead."""
        if self._leads and self._openers and len(request) <= LONGEST_QUESTION:
            return parts_of(request, self._openers)
        return [request]

    @cached_property
    def _openers(self) -> set[str]:
        """The words with which the plugins' examples begin, and those of their commands."""
        commands = [entry.command for entry in self._catalog]
        asks = [example.ask for command in commands for example in command.examples]
        texts = (*asks, *(command.description for command in commands)) if asks else ()
        return {word.lower() for text in texts for word in text.split()[:1]} - {"i", "a", "the"}
