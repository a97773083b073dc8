"""Everything that a model is told, rendered from templates."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest
from typing import Any, TypeVar

from relay.calls.call import Call
from relay.calls.result import Result
from relay.calls.usage import described, made_up_example, usage
from relay.limits import Limits
from relay.manifest.catalog import Catalog
from relay.manifest.model import Example
from relay.models.model import ChatMessage
from relay.prompt.listing import Listing, listing
from relay.prompt.search import Search
from relay.prompt.templates import Templates
from relay.text import clipped, fence_for, inert, one_line

T = TypeVar("T")

_ROOM_FOR_INSTRUCTIONS = 500
_ROOM_FOR_BULK = 200
_LEAST_BUDGET_FOR_BULK = 4000
_OFFERED = 5
_LONGEST_QUESTION = 300
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Cue:
    """What follows the results of a reply, to tell the model what to do next."""

    question: str = ""
    """The request that these results are for."""
    guessed: Collection[int] = ()
    """The positions of the calls that were held back as guesses."""
    repeated: bool = False
    held: str = ""
    """The command whose id these results were to supply."""


_NO_CUE = Cue()


class Prompts:
    """`dated`, `first`, `advice` and `rest` are constant, for users' templates."""

    def __init__(self, catalog: Catalog, templates: Templates, limits: Limits) -> None:
        self.templates, self.search = templates, Search(catalog, self._is_large)
        self._catalog, self._limits = catalog, limits
        self._listings: dict[int, Listing] = {}
        self._systems: dict[tuple[int, bool], str] = {}

    def system(self, budget: int, *, sampled: bool = False) -> str:
        """With `sampled`, plugins that bring no examples get two that are made from their types."""
        if (key := (budget, sampled)) not in self._systems:
            shown = self.listing(budget)
            examples = self._examples(shown, budget, sampled=sampled)
            self._systems[key] = self.system_for(shown, examples, bulk=self._bulk(budget))
        return self._systems[key]

    def listing(self, budget: int) -> Listing:
        if budget not in self._listings:
            self._listings[budget] = listing(
                self._catalog,
                budget - _ROOM_FOR_INSTRUCTIONS - _ROOM_FOR_BULK * len(self._bulk(budget)),
            )
        return self._listings[budget]

    def _is_large(self) -> bool:
        """Whether the catalog is too large for any prompt that has been made of it."""
        made = list(self._listings.values()) or [self.listing(self._limits.prompt_budget)]
        return any(one.is_partial for one in made)

    def opening(self, budget: int) -> list[ChatMessage]:
        """The system prompt, then the examples as turns."""
        turns = self.example_turns(budget, small=False)
        system = self.system_for(
            self.listing(budget), [], turns=len(turns), bulk=self._bulk(budget)
        )
        return [ChatMessage(role="system", content=system), *as_messages(turns)]

    def example_turns(self, budget: int, *, small: bool) -> list[tuple[str, str]]:
        shown = self.listing(budget)
        calling = [(one.ask, one.call) for one in self._examples(shown, budget, sampled=False)]
        # Shown only calls, a small model calls on small talk too.
        return _spread(self._no_call(shown, small, len(calling)), calling)

    def native(self) -> str:
        """The system prompt for native tool calls, whose definitions travel beside it."""
        plugins = [
            {"name": m.name, "instructions": m.instructions}
            for m in self._catalog.manifests.values()
        ]
        return self.templates.render("native", plugins=plugins)

    def offer(self, message: str, budget: int) -> str:
        """The commands that suit a user's message, where the prompt cannot hold them all."""
        shown = self.listing(budget)
        if not shown.is_partial:
            return ""
        in_prompt = {manifest.name for manifest in shown.in_full}
        found = self.search.find(message, _OFFERED)
        entries = (entry for entry in found if entry.plugin not in in_prompt)
        return described(entries, min(budget // 4, self._limits.budget // 2))

    def user(self, text: str, now: datetime, zone: str, offered: str = "") -> str:
        return self.templates.render(
            "user",
            text=text,
            dated=True,
            now=now,
            zone=zone,
            weekday=_WEEKDAYS[now.weekday()],
            offered=offered,
            first="",
        )

    def routine(self, text: str, allowed: Sequence[str], body: str) -> str:
        return self.templates.render(
            "routine", text=text, allowed=allowed, body=inert(body), fence=fence_for(body)
        )

    def results(self, results: Iterable[Result], cue: Cue = _NO_CUE) -> str:
        framed = [
            {
                "name": re.sub(r"[^\w .-]", "", f"{r.call.plugin} {r.call.command}").strip(),
                "status": r.status,
                "text": inert(r.text.removesuffix("\n")),
                "fence": fence_for(r.text),
                "wrote": self._writes(r.call),
                "guessed": position in cue.guessed,
                "advice": "",
            }
            for position, r in enumerate(results)
        ]
        return self.templates.render(
            "results",
            results=framed,
            question=clipped(one_line(cue.question), _LONGEST_QUESTION),
            repeated=cue.repeated,
            held=cue.held,
            rest="",
        )

    def _writes(self, call: Call) -> bool:
        entry = self._catalog.get(call.plugin, call.command)
        return entry is not None and entry.command.effect != "read"

    def system_for(
        self,
        shown: Listing,
        examples: Sequence[Example],
        turns: int = 0,
        *,
        says: bool = False,
        bulk: Sequence[str] = (),
    ) -> str:
        return self.templates.render(
            "system",
            plugins=self.plugins(shown),
            others=shown.by_name,
            unnamed=shown.unnamed,
            examples=examples,
            turns=turns,
            says=says,
            bulk=bulk,
        )

    def _bulk(self, budget: int) -> list[str]:
        """`each` serves reads too, so it is part of the instructions for any plugins."""
        if budget < _LEAST_BUDGET_FOR_BULK:
            return []
        return sorted({"each", *(entry.name for entry in self._catalog.bulk_commands)})

    def plugins(self, shown: Listing) -> list[dict[str, Any]]:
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

    def _examples(self, shown: Listing, budget: int, *, sampled: bool) -> list[Example]:
        """As many as fit the budget, taken from each plugin and each command in turn."""
        by_plugin = (
            _in_turn([command.examples for command in manifest.commands])
            for manifest in shown.in_full
        )
        left, chosen = budget - len(self.system_for(shown, [], bulk=self._bulk(budget))), []
        for example in _in_turn(list(by_plugin)):
            left -= len(example.ask) + len(example.call)
            if left < 0:
                break
            chosen.append(example)
        if sampled and not chosen:
            entries = (entry for m in shown.in_full for entry in self._catalog.commands(m.name))
            samples = islice(filter(None, map(made_up_example, entries)), 2)
            return [Example(ask=ask, call=call) for ask, call in samples]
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
        text = self.templates.render(
            "no_call", incomplete=next(candidates, None), small=small, calls=calls
        )
        lines = filter(str.strip, text.split("\n"))
        return list(zip(lines, lines, strict=False))


def as_messages(turns: Iterable[tuple[str, str]]) -> Iterator[ChatMessage]:
    for ask, reply in turns:
        yield ChatMessage(role="user", content=ask)
        yield ChatMessage(role="assistant", content=reply)


def _in_turn(groups: Sequence[Sequence[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item]


def _spread(few: Sequence[T], many: Sequence[T]) -> list[T]:
    """Evenly, and never at the end: a model copies the last turn most."""
    few = few[: len(many)]
    before = {at * len(many) // len(few): item for at, item in enumerate(few)}
    return [item for at, one in enumerate(many) for item in (before.get(at), one) if item]
