"""A small model's opening: worked lessons with made-up plugins, then the real ones."""

from collections.abc import Iterator

from relay.calls.call import Call
from relay.calls.result import Result
from relay.calls.times import EXAMPLE_TIME
from relay.errors import RelayError
from relay.models.model import ChatMessage
from relay.prompt.prompts import Cue, Prompts, as_messages


def worked_opening(prompts: Prompts, budget: int) -> list[ChatMessage]:
    turns = [*_lessons(prompts)]
    # Examples are dated as real turns are, or the model copies the date into its calls.
    turns += [
        (_dated(prompts, ask), reply) for ask, reply in prompts.example_turns(budget, small=True)
    ]
    system = prompts.system_for(prompts.listing(budget), [], turns=len(turns))
    return [ChatMessage(role="system", content=system), *as_messages(turns)]


def _lessons(prompts: Prompts) -> Iterator[tuple[str, str]]:
    for lesson in filter(None, prompts.templates.render("lessons").split("\n==\n")):
        listing, *parts = lesson.split("\n--\n")
        if not parts or len(parts) % 2:
            raise RelayError("A lesson is a listing, then requests and replies, with `--` between.")
        request = ""
        for said, reply in zip(parts[::2], parts[1::2], strict=True):
            if said.startswith("=> "):
                result = Result(Call("", ""), "ok", said.removeprefix("=> "))
                yield prompts.results([result], Cue(request)), reply
            else:
                request = said
                yield f"{listing}\n\n{_dated(prompts, said)}".strip(), reply
            listing = ""


def _dated(prompts: Prompts, text: str) -> str:
    return prompts.user(text, EXAMPLE_TIME, "UTC")
