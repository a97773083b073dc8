"""The request fields that steer a reply: a grammar, and a bias for or against calling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from relay.conversation.messages import Message, Outcome, UserMessage
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.model import RESERVED_NAMES
from relay.models.model import Dialect, Model, Profile
from relay.small_models import grammar
from relay.small_models.completing import Completing
from relay.small_models.guesses import lookups_due, others_due, readings_due
from relay.small_models.phrases import amounts_in, is_personal, is_remark

# In logits. A call is likelier to be right if the request has its command's words, and far less
# likely if the command needs more numbers than the request has.
_FOR_CLOSENESS = 2
_FOR_TOO_FEW_NUMBERS = -1
# A small model gives up on a long request, even one that is in a command's own words.
_MANY_NUMBERS, _CLOSE = 6, 0.6


@dataclass(frozen=True)
class Steering:
    profile: Profile
    catalog: Catalog
    has_lessons: bool

    def options(self, messages: Sequence[Message], *, in_words: bool) -> dict[str, Any]:
        if not (dialect := self._dialect):
            return {}
        if in_words:
            return grammar.as_options(grammar.PROSE, dialect)
        if lookups := lookups_due(messages, self.catalog):
            return grammar.as_options(grammar.lookup_grammar(lookups), dialect)
        if readings := readings_due(messages, self.catalog):
            return grammar.as_options(grammar.choice_grammar(readings), dialect)
        if others := others_due(messages, self.catalog):
            options = grammar.as_options(grammar.grammar_of(others), dialect)
            return options | self._leaning(self.profile.call_bias)
        options = grammar.as_options(self._grammar, dialect) if self.profile.grammar else {}
        return options | self._leaning(self.profile.call_bias and self._bias(messages))

    def starts_over(self, messages: Sequence[Message], *, in_words: bool) -> bool:
        """Where a grammar forbids its last reply, it does better without that and the reproach."""
        return bool(self._dialect and (in_words or others_due(messages, self.catalog)))

    def completed(self, model: Model, messages: Sequence[Message], limits: Limits) -> Model:
        """Only lessons teach several calls in one reply. Examples take one part at a time."""
        asked = messages[-1]
        if self._dialect == "llama.cpp" and self.has_lessons and isinstance(asked, UserMessage):
            return Completing(model, self.catalog, limits, asked.text)
        return model

    @cached_property
    def _grammar(self) -> str:
        helpers = (entry for name in RESERVED_NAMES for entry in self.catalog.commands(name))
        return grammar.grammar_of([*self.catalog, *helpers])

    @property
    def _dialect(self) -> Dialect | None:
        """A grammar would forbid reasoning's own tags."""
        return None if self.profile.opens_think else self.profile.dialect

    def _leaning(self, bias: float) -> dict[str, Any]:
        return {"logit_bias": [["!", bias]]} if bias and self._dialect == "llama.cpp" else {}

    def _bias(self, messages: Sequence[Message]) -> float:
        """Once a call has been made, a short follow-up need not share a word with its command."""
        if any(isinstance(message, Outcome) for message in messages):
            return 0
        # Imported late: it brings numpy.
        from relay.small_models.closeness import closeness

        said = " ".join([m.text for m in messages if isinstance(m, UserMessage)][-3:])
        entries, amounts = list(self.catalog), amounts_in(said)
        shares = closeness(said, entries)
        if not self.has_lessons:
            # Examples teach when to call, but any remark still looks like something to save.
            if is_remark(said):
                return 0 if any(shares) else self.profile.call_bias
            # What is asked about the user's own things, no model can know.
            is_own = is_personal(said) or any(_is_filtered(entry, said) for entry in entries)
            return -self.profile.call_bias if is_own else 0
        if amounts >= _MANY_NUMBERS and max(shares, default=0) >= _CLOSE:
            return -2 * self.profile.call_bias
        scores = (
            _FOR_CLOSENESS * share + _FOR_TOO_FEW_NUMBERS * (_numbers_for(entry) > amounts)
            for entry, share in zip(entries, shares, strict=True)
        )
        return round(min(self.profile.call_bias + max(scores, default=0), 0), 2)


def _is_filtered(entry: CatalogEntry, said: str) -> bool:
    """The request has both the name of a read's argument and one of its choices."""
    words = set(re.findall(r"[\w-]+", said.lower()))
    return entry.command.effect == "read" and any(
        one.name in words and not words.isdisjoint(map(str, one.shape.choices))
        for one in entry.parameters.values()
    )


def _numbers_for(entry: CatalogEntry) -> int:
    shapes = (one.shape for one in entry.parameters.values() if one.required)
    return sum(shape.is_numeric or shape.item.is_numeric for shape in shapes)
