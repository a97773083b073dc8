"""Everything that a model is told, rendered from templates."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any, Literal, TypedDict

import jinja2

from relay.core.calls import Result
from relay.core.catalog import Catalog
from relay.core.errors import RelayError
from relay.core.manifest.model import Example
from relay.core.names import clipped
from relay.core.usage import one_line, usage

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# What would close a result's frame, or be taken by a model's server for a control token.
_MARKUP = re.compile(r"<(?=\s{0,9}/?\s{0,9}result\b|[|｜]|/?think>|(?:start|end)_of_turn>)", re.I)


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Prompts:
    def __init__(self, catalog: Catalog, templates: jinja2.BaseLoader) -> None:
        self._catalog = catalog
        self._environment = jinja2.Environment(
            loader=templates,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def system(self, budget: int) -> str:
        return self._system(self._examples(budget))

    def opening(self, budget: int) -> list[ChatMessage]:
        """The system prompt, then the examples as turns."""
        messages = [ChatMessage(role="system", content=self._system([]))]
        for example in self._examples(budget):
            messages.append(ChatMessage(role="user", content=example.ask))
            messages.append(ChatMessage(role="assistant", content=example.call))
        return messages

    def user(self, text: str, now: datetime, zone: str) -> str:
        weekday = _WEEKDAYS[now.weekday()]
        return self._render("user", text=text, now=now, zone=zone, weekday=weekday)

    def results(self, results: Iterable[Result], question: str = "") -> str:
        framed = [
            {
                "name": re.sub(r"[^\w .-]", "", f"{r.call.plugin} {r.call.command}").strip(),
                "status": r.status,
                "text": _MARKUP.sub("&lt;", r.text.removesuffix("\n")),
            }
            for r in results
        ]
        return self._render("results", results=framed, question=clipped(one_line(question), 300))

    def _system(self, examples: Sequence[Example]) -> str:
        plugins = [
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
            for manifest in self._catalog.manifests.values()
        ]
        return self._render("system", plugins=plugins, examples=examples)

    def _examples(self, budget: int) -> list[Example]:
        """As many as fit the budget, taken from each plugin and each command in turn."""
        by_plugin = (
            _in_turn([command.examples for command in manifest.commands])
            for manifest in self._catalog.manifests.values()
        )
        left, chosen = budget - len(self._system([])), []
        for example in _in_turn(list(by_plugin)):
            left -= len(example.ask) + len(example.call)
            if left < 0:
                break
            chosen.append(example)
        return chosen

    def _render(self, name: str, **values: Any) -> str:
        try:
            return self._environment.get_template(f"{name}.jinja").render(values).strip()
        except jinja2.TemplateSyntaxError as error:
            raise RelayError(f"{error.filename}:{error.lineno}: {error.message}") from None
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            advice = f"It must be UTF-8, and may use: {', '.join(values)}."
            raise RelayError(f"The template {name}.jinja failed: {error}. {advice}") from None


def _in_turn(groups: Sequence[Sequence[Example]]) -> list[Example]:
    return [example for row in zip_longest(*groups) for example in row if example]
