"""Notices a number that a small model has made up where it should have looked it up."""

import re
from collections.abc import Sequence

from relay.core.calls import Call
from relay.core.catalog import Catalog, Entry, Parameter
from relay.core.messages import Message, Outcome, UserMessage, innermost
from relay.core.usage import described

GUESSED = "Not run: nobody gave"
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def guess_in(call: Call, messages: Sequence[Message], catalog: Catalog) -> str | None:
    """What to tell the model. Only where the plugin has a command that could find the number."""
    entry = catalog.get(call.plugin, call.command)
    numbers = _numbers_of(entry) if entry and not call.error else []
    if not entry or not numbers or not (lookups := _lookups(call.plugin, catalog)):
        return None
    said = [m.text for m in messages if isinstance(m, UserMessage)]
    found = [
        m.text for m in map(innermost, messages) if isinstance(m, Outcome) and m.status == "ok"
    ]
    known = {float(number) for text in (*said, *found) for number in _NUMBER.findall(text)}
    for parameter in numbers:
        value = call.arguments.get(parameter.name)
        # A quantity may have been worked out from others, but an id never is.
        is_id = entry.command.place_of(parameter.argument) == "path"
        if isinstance(value, int | float) and abs(value) not in known and (is_id or not known):
            return f"{GUESSED} `{parameter.name}`. Look it up first:\n{described(lookups[:1], 600)}"
    return None


def lookups_due(messages: Sequence[Message], catalog: Catalog) -> list[Entry]:
    """The commands that the next reply should choose from, if a call has just been held back."""
    last = messages[-1]
    if isinstance(last, Outcome) and last.status == "invalid" and last.text.startswith(GUESSED):
        return _lookups(last.call.plugin, catalog)
    return []


def _lookups(plugin: str, catalog: Catalog) -> list[Entry]:
    reads = (one for one in catalog.commands(plugin) if one.command.effect == "read")
    return [one for one in reads if not _numbers_of(one)]


def _numbers_of(entry: Entry) -> list[Parameter]:
    numeric = {"integer", "number"}
    return [
        p
        for p in entry.parameters.values()
        if p.required and p.shape.types and p.shape.types <= numeric
    ]
