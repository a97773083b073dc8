"""Everything that a model is told, rendered from templates."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest
from typing import Any, TypeVar

from relay.calls.call import Call
from relay.calls.result import Result
from relay.calls.usage import described, made_up_example, usage
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.model import Example
from relay.models.model import ChatMessage
from relay.prompt.listing import Listing, listing
from relay.prompt.search import Search
from relay.prompt.templates import Templates
from relay.text import clipped, fence_for, inert, one_line

T = TypeVar("T")

_ROOM_FOR_INSTRUCTIONS = 500
_OFFERED = 5
LONGEST_QUESTION = 300
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Cue:
    """What follows the results of a reply, to tell the model what to do next."""

    question: str = ""
    """The part of the request that these results are for."""
    rest: str = ""
    """The part that comes next."""
    held: str = ""
    """The command for which they were looked up."""
    repeated: bool = False
    guessed: Collection[int] = ()
    """The positions of the calls that were held back as guesses."""


_NO_CUE = Cue()


class Prompts:
    def __init__(self, catalog: Catalog, templates: Templates, limits: Limits) -> None:
        self.templates, self.search = templates, Search(catalog)
        self._catalog, self._limits = catalog, limits
        self._listings: dict[int, Listing] = {}

    def system(self, budget: int) -> str:
        shown = self.listing(budget)
        return self.system_for(shown, self.examples(shown, budget))

    def listing(self, budget: int) -> Listing:
        if budget not in self._listings:
            self._listings[budget] = listing(self._catalog, budget - _ROOM_FOR_INSTRUCTIONS)
        return self._listings[budget]

    def opening(
        self, budget: int, dated: Callable[[str], str] | None = None, *, small: bool = False
    ) -> list[ChatMessage]:
        """The system prompt, then the examples as turns.

        Where real turns are dated, `dated` makes the examples look the same. Otherwise a small
        model copies the date into its calls.
        """
        shown = self.listing(budget)
        messages = [ChatMessage(role="system", content=self.system_for(shown, []))]
        calling = [(example.ask, example.call) for example in self.examples(shown, budget)]
        if dated and not calling:
            entries = (entry for m in shown.in_full for entry in self._catalog.commands(m.name))
            calling = list(islice(filter(None, map(made_up_example, entries)), 2))
        # Shown only calls, a small model calls on small talk too.
        for ask, reply in _spread(self._no_call(shown, small, len(calling)), calling):
            text = dated(ask) if dated else ask
            messages.append(ChatMessage(role="user", content=text))
            messages.append(ChatMessage(role="assistant", content=reply))
        return messages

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
        return self.offer_of([entry for entry in found if entry.plugin not in in_prompt], budget)

    def offer_of(self, entries: Iterable[CatalogEntry], budget: int) -> str:
        return described(entries, min(budget // 4, self._limits.budget // 2))

    def user(
        self,
        text: str,
        now: datetime,
        zone: str,
        offered: str = "",
        *,
        dated: bool = True,
        first: str = "",
    ) -> str:
        return self.templates.render(
            "user",
            text=text,
            dated=dated,
            now=now,
            zone=zone,
            weekday=_WEEKDAYS[now.weekday()],
            offered=offered,
            first=first,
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
                "advice": self.advice(r.call),
            }
            for position, r in enumerate(results)
        ]
        return self.templates.render(
            "results",
            results=framed,
            question=clipped(one_line(cue.question), LONGEST_QUESTION),
            repeated=cue.repeated,
            held=cue.held,
            rest=one_line(cue.rest),
        )

    def advice(self, call: Call) -> str:
        """What its plugin's instructions say should come after this command."""
        manifest = self._catalog.plugin(call.plugin)
        sequel = rf"\b{re.escape(call.command)}\b,? then (call [\w-]+)"
        return match[1] if manifest and (match := re.search(sequel, manifest.instructions)) else ""

    def _writes(self, call: Call) -> bool:
        entry = self._catalog.get(call.plugin, call.command)
        return entry is not None and entry.command.effect != "read"

    def system_for(self, shown: Listing, examples: Sequence[Example]) -> str:
        return self.templates.render(
            "system",
            plugins=self.plugins(shown),
            others=shown.by_name,
            unnamed=shown.unnamed,
            examples=examples,
        )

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

    def examples(self, shown: Listing, budget: int) -> list[Example]:
        """As many as fit the budget, taken from each plugin and each command in turn."""
        by_plugin = (
            _in_turn([command.examples for command in manifest.commands])
            for manifest in shown.in_full
        )
        left, chosen = budget - len(self.system_for(shown, [])), []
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
        text = self.templates.render(
            "no_call", incomplete=next(candidates, None), small=small, calls=calls
        )
        lines = filter(str.strip, text.split("\n"))
        return list(zip(lines, lines, strict=False))


def _in_turn(groups: Sequence[Sequence[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item]


def _spread(few: Sequence[T], many: Sequence[T]) -> list[T]:
    """Evenly, and never at the end: a model copies the last turn most."""
    few = few[: len(many)]
    before = {at * len(many) // len(few): item for at, item in enumerate(few)}
    return [item for at, one in enumerate(many) for item in (before.get(at), one) if item]
