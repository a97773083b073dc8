"""How far a request has come, which decides what a model is told after a result."""

from collections.abc import Sequence
from dataclasses import dataclass

from relay.core.guesses import lacks_number
from relay.core.messages import Outcome


@dataclass(frozen=True)
class Cue:
    question: str = ""
    """The part of the request that these results are for."""
    rest: str = ""
    """The part that comes next."""
    held: str = ""
    """The command for which they were looked up."""
    repeated: bool = False


@dataclass
class Progress:
    parts: list[str]
    _done: int = 0
    _held: str = ""

    def after(self, outcomes: Sequence[Outcome], ended: int) -> Cue:
        """`ended` is how many of them each finish a part."""
        held, current = self._held, min(self._done, len(self.parts) - 1)
        self._held = next(
            (f"!{o.call.plugin} {o.call.command}" for o in outcomes if lacks_number(o)), ""
        )
        # A lookup is only on the way to its part.
        self._done += 0 if held else ended
        question = ", and ".join(self.parts[current : max(self._done, current + 1)])
        rest = self.parts[self._done] if current < self._done < len(self.parts) else ""
        return Cue(question, rest, held, all(outcome.repeat for outcome in outcomes))
