"""How far a request has come, which decides what a model is told after a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relay.conversation.messages import Outcome
from relay.prompt.prompts import Cue, Prompts
from relay.small_models.guesses import is_held, lacks_number
from relay.small_models.phrases import halves_of


@dataclass
class RequestProgress:
    parts: list[str]
    prompts: Prompts
    splits: bool = False
    """A part that names two things becomes two, if a call takes only one of them."""
    _used: set[str] = field(default_factory=set)
    _wholes: dict[str, str] = field(default_factory=dict)
    _done: int = 0
    _held: str = ""

    def after(self, outcomes: Sequence[Outcome]) -> Cue:
        ended = sum(o.status == "ok" and not self.prompts.advice(o.call) for o in outcomes)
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
        guessed = [position for position, outcome in enumerate(outcomes) if is_held(outcome)]
        return Cue(question, rest, held, all(outcome.repeat for outcome in outcomes), guessed)

    def _split(self, current: int, outcomes: Sequence[Outcome]) -> None:
        self._used.update(str(value) for o in outcomes for value in o.call.arguments.values())
        if halves := halves_of(self.parts[current], self._used):
            self._wholes[halves[1]] = self.parts[current]
            self.parts[current : current + 1] = halves
