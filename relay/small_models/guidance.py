"""`Guidance`, the one way in to this folder. None of it reads the wording of a request."""

from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from relay.calls.call import Call
from relay.conversation.messages import Message, ModelMessage, Outcome, UserMessage
from relay.conversation.turn import Action, AskModel, Record, Run, next_action, since
from relay.formats.call_format import CallFormat
from relay.formats.text import TextFormat
from relay.manifest.model import RESERVED_NAMES
from relay.models.chunks import Chunk
from relay.models.model import ChatMessage, Profile
from relay.prompt.prompts import Cue
from relay.small_models import grammar
from relay.small_models.guesses import (
    guess_in,
    is_complete,
    is_held,
    is_unclear,
    is_unknown,
    outgrown,
)
from relay.small_models.lessons import worked_opening
from relay.small_models.loops import without_loops
from relay.small_models.say import with_say, without_say


class Guidance:
    def __init__(self, call_format: CallFormat, profile: Profile, *, may_constrain: bool) -> None:
        self._format, self._profile = call_format, profile
        self._catalog, self._limits = call_format.engine.catalog, call_format.engine.limits
        # A grammar would forbid the tags of reasoning.
        self._dialect = profile.dialect if may_constrain and not profile.opens_think else None
        self._has_lessons = profile.small and isinstance(call_format, TextFormat)
        is_held_to_grammar = bool(self._dialect and profile.grammar)
        self._says = self._has_lessons and is_held_to_grammar and not self._catalog.plugin("say")

    def opening(self) -> list[ChatMessage]:
        """A small model follows examples best as turns."""
        if not self._has_lessons:
            return self._format.opening()
        return worked_opening(self._format.engine, self._format.budget, says=self._says)

    def hidden(self, messages: Sequence[Message]) -> Collection[int]:
        """The positions of the messages that the model is better off not seeing."""
        return outgrown(messages) if self._profile.small else ()

    def cue(self, request: str, outcomes: Sequence[Outcome], before: Sequence[Outcome]) -> Cue:
        """`before` are the outcomes of the reply before."""
        guessed = [at for at, one in enumerate(outcomes) if is_held(one) or is_unclear(one)]
        held = (o.call for o in before if is_held(o) and not is_unknown(o))
        made = {outcome.call.command for outcome in outcomes}
        due = next((f"!{c.plugin} {c.command}" for c in held if c.command not in made), "")
        return Cue(request, guessed, all(outcome.repeat for outcome in outcomes), due)

    def request(
        self, chat: list[ChatMessage], messages: Sequence[Message], *, in_words: bool
    ) -> tuple[list[ChatMessage], dict[str, Any]]:
        """The chat to send, and the options that hold the reply to a grammar."""
        if not self._dialect:
            return chat, {}
        chat = list(map(with_say, chat)) if self._says else chat
        prose = grammar.as_options(grammar.grammar_of([], says=self._says), self._dialect)
        # Where a grammar forbids its last reply, a model does better without that and the reproach.
        if in_words:
            return chat[:-2], prose
        if lookups := self._lookups_due(messages):
            held_to = grammar.lookup_grammar(lookups, self._catalog)
            only_guessed = all(map(is_held, _outcomes(since(messages, ModelMessage))))
            return chat[:-2] if only_guessed else chat, grammar.as_options(held_to, self._dialect)
        if isinstance(last := messages[-1], Outcome) and (is_unknown(last) or is_unclear(last)):
            return chat, prose
        options = grammar.as_options(self._grammar, self._dialect) if self._profile.grammar else {}
        if self._profile.call_bias and self._dialect == "llama.cpp":
            bias = self._profile.call_bias
            options["logit_bias"] = [["say", -bias] if self._says else ["!", bias]]
        return chat, options

    def watched(self, chunks: AsyncGenerator[Chunk]) -> AsyncGenerator[Chunk]:
        chunks = without_say(chunks) if self._says else chunks
        return without_loops(chunks) if self._profile.small else chunks

    def next_action(self, messages: Sequence[Message], most_steps: int) -> Action:
        """The turn's next step, except that a call with a guessed value becomes its lookup."""
        action = next_action(messages, self._catalog, most_steps, is_held)
        if not self._profile.small:
            return action
        if isinstance(action, Run) and not action.reply.direct and not action.approved:
            for index in action.indexes:
                call = action.reply.calls[index]
                if guess := guess_in(call, messages, self._catalog, self._limits):
                    again = any(
                        is_held(one) and one.call == call for one in _outcomes(messages)[-1:]
                    )
                    return Record(Outcome(index, call, "invalid", guess.text, repeat=again))
        if isinstance(action, AskModel):
            match self._lookups_due(messages):
                case [lookup] if is_complete(lookup, self._catalog):
                    return Record(ModelMessage("", (replace(lookup, text=str(lookup)),)))
        return action

    def _lookups_due(self, messages: Sequence[Message]) -> Sequence[Call]:
        """After a reply with a guess: the reads that could supply the value, and are new."""
        ends = since(messages, ModelMessage)[1:]
        held = [one for one in ends if isinstance(one, Outcome) and is_held(one)]
        if not held:
            return ()
        guess = guess_in(held[0].call, messages, self._catalog, self._limits)
        made = {
            (one.call.plugin, one.call.command) for one in _outcomes(messages) if not is_held(one)
        }
        lookups = guess.lookups if guess else ()
        return [one for one in lookups if (one.plugin, one.command) not in made]

    @cached_property
    def _grammar(self) -> str:
        helpers = (entry for name in RESERVED_NAMES for entry in self._catalog.commands(name))
        return grammar.grammar_of([*self._catalog, *helpers], says=self._says)


def _outcomes(messages: Sequence[Message]) -> list[Outcome]:
    return [one for one in since(messages, UserMessage) if isinstance(one, Outcome)]
