"""Everything that a model is told, rendered from templates."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any, TypeVar

import jinja2

from relay.calls.call import Call
from relay.calls.result import Result
from relay.calls.times import EXAMPLE_TIME
from relay.calls.usage import made_up_example, usage
from relay.errors import RelayError
from relay.manifest.catalog import Catalog
from relay.manifest.model import Example
from relay.models.model import ChatMessage
from relay.prompt.listing import Listing, listing
from relay.small_models.guesses import is_held
from relay.small_models.phrases import mentions_time, parts_of
from relay.small_models.progress import Cue
from relay.text import clipped, fence_for, inert, one_line

T = TypeVar("T")

_ROOM_FOR_INSTRUCTIONS = 500
_LONGEST_QUESTION = 300
_NO_CUE = Cue()
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Prompts:
    def __init__(self, catalog: Catalog, templates: jinja2.BaseLoader) -> None:
        self._catalog = catalog
        self._listings: dict[int, Listing] = {}
        self._environment = jinja2.Environment(
            loader=templates,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def system(self, budget: int) -> str:
        shown = self.listing(budget)
        return self._system(shown, self._examples(shown, budget))

    def listing(self, budget: int) -> Listing:
        if budget not in self._listings:
            self._listings[budget] = listing(self._catalog, budget - _ROOM_FOR_INSTRUCTIONS)
        return self._listings[budget]

    def opening(
        self, budget: int, *, dated: bool = False, small: bool = False
    ) -> list[ChatMessage]:
        """The system prompt, then the examples as turns.

        Where real turns are dated the examples must be too, or a small model copies the date
        into its calls.
        """
        shown = self.listing(budget)
        messages = [ChatMessage(role="system", content=self._system(shown, []))]
        calling = [(example.ask, example.call) for example in self._examples(shown, budget)]
        if small and not calling and shown.in_full and not shown.is_partial:
            return self._lessons(shown)
        if dated and not calling:
            entries = (entry for m in shown.in_full for entry in self._catalog.commands(m.name))
            calling = list(islice(filter(None, map(made_up_example, entries)), 2))
        # Shown only calls, a small model calls on small talk too.
        for ask, reply in _spread(self._no_call(shown, small, len(calling)), calling):
            text = self.user(ask, EXAMPLE_TIME, "UTC", small=small) if dated else ask
            messages.append(ChatMessage(role="user", content=text))
            messages.append(ChatMessage(role="assistant", content=reply))
        return messages

    def native(self) -> str:
        """The system prompt for native tool calls, whose definitions travel beside it."""
        plugins = [
            {"name": m.name, "instructions": m.instructions}
            for m in self._catalog.manifests.values()
        ]
        return self._render("native", plugins=plugins)

    def user(
        self, text: str, now: datetime, zone: str, offered: str = "", *, small: bool = False
    ) -> str:
        """A small model copies a date that it has no use for into its calls."""
        first, *others = self.parts_of(text) if small else [text]
        return self._render(
            "user",
            text=text,
            dated=not small or mentions_time(text),
            now=now,
            zone=zone,
            weekday=_WEEKDAYS[now.weekday()],
            offered=offered,
            first=one_line(first) if others else "",
        )

    def parts_of(self, request: str) -> list[str]:
        """A long text is more likely something pasted. Lessons teach calls in one reply instead."""
        splits = self._openers and len(request) <= _LONGEST_QUESTION
        return parts_of(request, self._openers) if splits else [request]

    def results(self, results: Iterable[Result], cue: Cue = _NO_CUE) -> str:
        framed = [
            {
                "name": re.sub(r"[^\w .-]", "", f"{r.call.plugin} {r.call.command}").strip(),
                "status": r.status,
                "text": inert(r.text.removesuffix("\n")),
                "fence": fence_for(r.text),
                "wrote": self._writes(r.call),
                "guessed": is_held(r),
                "advice": self.advice(r.call),
            }
            for r in results
        ]
        return self._render(
            "results",
            results=framed,
            question=clipped(one_line(cue.question), _LONGEST_QUESTION),
            repeated=cue.repeated,
            held=cue.held,
            rest=one_line(cue.rest),
        )

    @cached_property
    def _openers(self) -> set[str]:
        """The words with which the plugins' examples begin, and those of their commands."""
        commands = [entry.command for entry in self._catalog]
        asks = [example.ask for command in commands for example in command.examples]
        texts = (*asks, *(command.description for command in commands)) if asks else ()
        return {word.lower() for text in texts for word in text.split()[:1]} - {"i", "a", "the"}

    def advice(self, call: Call) -> str:
        """What its plugin's instructions say should come after this command."""
        manifest = self._catalog.plugin(call.plugin)
        sequel = rf"\b{re.escape(call.command)}\b,? then (call [\w-]+)"
        return match[1] if manifest and (match := re.search(sequel, manifest.instructions)) else ""

    def _writes(self, call: Call) -> bool:
        entry = self._catalog.get(call.plugin, call.command)
        return entry is not None and entry.command.effect != "read"

    def _system(self, shown: Listing, examples: Sequence[Example]) -> str:
        return self._render(
            "system",
            plugins=self._plugins(shown),
            others=shown.by_name,
            unnamed=shown.unnamed,
            examples=examples,
        )

    def _lessons(self, shown: Listing) -> list[ChatMessage]:
        """Made-up plugins can show what a schema cannot: several calls, and when none fits."""
        messages = [ChatMessage(role="system", content=self._system(Listing([], [], 0), []))]
        for lesson in self._render("lessons").split("\n==\n"):
            if len(parts := lesson.split("\n--\n")) != 3:
                raise RelayError("A lesson is a listing, a request and a reply, with `--` between.")
            plugin, ask, reply = parts
            text = f"{plugin}\n\n{self.user(ask, EXAMPLE_TIME, 'UTC', small=True)}"
            messages.append(ChatMessage(role="user", content=text))
            messages.append(ChatMessage(role="assistant", content=reply))
        # The user's first message is joined to this.
        real = self._render("listing", plugins=self._plugins(shown))
        return [*messages, ChatMessage(role="user", content=real)]

    def _plugins(self, shown: Listing) -> list[dict[str, Any]]:
        return [
            {
                "name": manifest.name,
                "description": one_line(manifest.description),
                "instructions": manifest.instructions.strip(),
                "commands": [
                    {
                        "name": entry.name,
                        "description": one_line(entry.command.description),
                        "usage": usage(entry),
                    }
                    for entry in self._catalog.commands(manifest.name)
                ],
            }
            for manifest in shown.in_full
        ]

    def _examples(self, shown: Listing, budget: int) -> list[Example]:
        """As many as fit the budget, taken from each plugin and each command in turn."""
        by_plugin = (
            _in_turn([command.examples for command in manifest.commands])
            for manifest in shown.in_full
        )
        left, chosen = budget - len(self._system(shown, [])), []
        for example in _in_turn(list(by_plugin)):
            left -= len(example.ask) + len(example.call)
            if left < 0:
                break
            chosen.append(example)
        return chosen

    def _no_call(self, shown: Listing, small: bool, calls: int) -> list[tuple[str, str]]:
        """Made from a command that needs a value, to show the model asking for it."""
        entries = (entry for m in shown.in_full for entry in self._catalog.commands(m.name))
        candidates = (
            {"description": one_line(entry.command.description), "missing": f"the {parameter.name}"}
            for entry in sorted(entries, key=lambda entry: entry.command.effect == "read")
            for parameter in entry.parameters.values()
            if parameter.required and entry.command.description.strip()
        )
        text = self._render("no_call", incomplete=next(candidates, None), small=small, calls=calls)
        lines = filter(str.strip, text.split("\n"))
        return list(zip(lines, lines, strict=False))

    def _render(self, name: str, **values: Any) -> str:
        try:
            return self._environment.get_template(f"{name}.jinja").render(values).strip()
        except jinja2.TemplateSyntaxError as error:
            raise RelayError(f"{error.filename}:{error.lineno}: {error.message}") from None
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            advice = f"It must be UTF-8, and may use: {', '.join(values)}."
            raise RelayError(f"The template {name}.jinja failed: {error}. {advice}") from None


def _in_turn(groups: Sequence[Sequence[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item]


def _spread(few: Sequence[T], many: Sequence[T]) -> list[T]:
    """Evenly, and never at the end: a model copies the last turn most."""
    few = few[: len(many)]
    before = {at * len(many) // len(few): item for at, item in enumerate(few)}
    return [item for at, one in enumerate(many) for item in (before.get(at), one) if item]
