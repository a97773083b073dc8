"""The request fields that steer a reply: a grammar, and a bias for or against calling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relay.core import grammar
from relay.core.catalog import Catalog
from relay.core.guesses import lookups_due
from relay.core.messages import Message, Outcome, UserMessage
from relay.models.model import Profile

# In logits. The more of a command's words a request has, the likelier it is that a call is right.
_PER_CLOSENESS = 2


@dataclass(frozen=True)
class Steering:
    profile: Profile
    catalog: Catalog
    has_lessons: bool
    usual_grammar: str

    def options(self, messages: Sequence[Message], *, in_words: bool) -> dict[str, Any]:
        dialect = self.profile.dialect
        # A grammar would forbid reasoning's own tags.
        if not dialect or self.profile.opens_think:
            return {}
        if in_words:
            return grammar.as_options(grammar.PROSE, dialect)
        if lookups := lookups_due(messages, self.catalog):
            return grammar.as_options(grammar.lookup_grammar(lookups), dialect)
        options = grammar.as_options(self.usual_grammar, dialect) if self.usual_grammar else {}
        if self.has_lessons and self.profile.call_bias and dialect == "llama.cpp":
            options["logit_bias"] = [["!", self._bias(messages)]]
        return options

    def _bias(self, messages: Sequence[Message]) -> float:
        """Once a call has been made, a short follow-up need not share a word with its command."""
        if any(isinstance(message, Outcome) for message in messages):
            return 0
        # Imported late: it brings numpy.
        from relay.core.search import closeness

        said = [message.text for message in messages if isinstance(message, UserMessage)]
        best = max(closeness(" ".join(said[-3:]), self.catalog), default=0)
        return round(min(self.profile.call_bias + _PER_CLOSENESS * best, 0), 2)
