"""How far a request has come, which decides what a model is told after a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relay.conversation.messages import Outcome
from relay.small_models.guesses import lacks_number
from relay.small_models.phrases import halves_of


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
class RequestProgress:
    parts: list[str]
    splits: bool = False
    """A part that names two things becomes two, if a call takes only one of them."""
    _used: set[str] = field(default_factory=set)
    _wholes: dict[str, str] = field(default_factory=dict)
    _done: int = 0
    _held: str = ""

    def after(self, outcomes: Sequence[Outcome], ended: int) -> Cue:
        """`ended` is how many of them each finish a part."""
        held, current = self._held, min(self._done, len(self.parts) - 1)
        self._held = next(
            (f"!{o.call.plugin} {o.call.command}" for o in outcomes if lacks_number(o)), ""
        )
        if self.splits:
            self._split(current, [outcome for outcome in outcomes if outcome.status == "ok"])
        # A lookup is only on the way to its part.
        self._done += 0 if held else ended
        question = ", and ".join(self.parts[current : max(self._done, current + 1)])
        rest = self.parts[self._done] if current < self._done < len(self.parts) else ""
        if self._done > current:
            question = self._wholes.get(question, question)
        return Cue(question, rest, held, all(outcome.repeat for outcome in outcomes))

    def _split(self, current: int, outcomes: Sequence[Outcome]) -> None:
        self._used.update(str(value) for o in outcomes for value in o.call.arguments.values())
        if halves := halves_of(self.parts[current], self._used):
            self._wholes[halves[1]] = self.parts[current]
            self.parts[current : current + 1] = halves
