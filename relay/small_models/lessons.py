"""A small model's opening: worked lessons with made-up plugins, then the real plugins."""

from collections.abc import Iterator
from dataclasses import replace

from relay.calls.call import Call
from relay.calls.result import Result
from relay.calls.times import EXAMPLE_TIME
from relay.engine import Engine
from relay.errors import RelayError
from relay.models.model import ChatMessage
from relay.prompt.prompts import Cue, Prompts, as_messages
from relay.small_models.guesses import is_id

_END = "(The exchanges above were made-up examples. The real conversation begins here.)"


def worked_opening(engine: Engine, budget: int, *, says: bool) -> list[ChatMessage]:
    prompts, shown = engine.prompts, engine.prompts.listing(budget)
    lessons = list(_lessons(prompts))
    # Examples are dated as real turns are, or the model copies the date into its calls.
    examples = [
        (_dated(prompts, ask), reply)
        for ask, reply in prompts.example_turns(budget, small=True)
        if not _gives_id(reply, engine)
    ]
    system = prompts.system_for(replace(shown, in_full=[]), [], says=says)
    # The real commands come after the lessons, since the model follows best what is nearest.
    listing = prompts.templates.render("listing", plugins=prompts.plugins(shown))
    return [
        ChatMessage(role="system", content=system),
        *as_messages(lessons),
        ChatMessage(role="user", content=listing),
        *as_messages(examples),
        ChatMessage(role="user", content=_END),
    ]


def _lessons(prompts: Prompts) -> Iterator[tuple[str, str]]:
    for lesson in filter(None, prompts.templates.render("lessons").split("\n==\n")):
        listing, *parts = lesson.split("\n--\n")
        if not parts or len(parts) % 2:
            raise RelayError("A lesson is a listing, then requests and replies, with `--` between.")
        request = ""
        for said, reply in zip(parts[::2], parts[1::2], strict=True):
            if said.startswith(("=> ", "=! ")):
                is_held = said.startswith("=!")
                result = Result(Call("", ""), "invalid" if is_held else "ok", said[3:])
                yield prompts.results([result], Cue(request, [0] if is_held else [])), reply
            else:
                request = said
                yield f"{listing}\n\n{said}".strip(), reply
            listing = ""


def _gives_id(reply: str, engine: Engine) -> bool:
    """The model would copy such an example's id into its own calls."""
    entries = (
        (call, engine.catalog.get(call.plugin, call.command)) for call in engine.parse(reply)
    )
    return any(
        is_id(entry, entry.parameter(name))
        for call, entry in entries
        if entry
        for name in call.arguments
    )


def _dated(prompts: Prompts, text: str) -> str:
    return prompts.user(text, EXAMPLE_TIME, "UTC")
