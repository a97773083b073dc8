"""Notices an id or a link that appears nowhere in the conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relay.calls.asset_references import is_reference
from relay.calls.call import Call
from relay.calls.due.readings import ASK_THE_USER
from relay.calls.parser.scanner import parse_one
from relay.calls.usage import described
from relay.calls.validation import name_problems
from relay.conversation.messages import (
    Message,
    ModelMessage,
    Outcome,
    Returned,
    UserMessage,
    innermost,
)
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry, Parameter
from relay.names import fold
from relay.text import listed, value_text

_HELD = "Not run: nobody gave"
_ASK = "Ask me for it."
_LINK_HOST = re.compile(r"https?://([\w-]+(?:\.[\w-]+)*)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Guess:
    text: str
    """What the model is told."""
    lookups: Sequence[Call] = ()
    """The reads that could supply the value, each with the arguments that its manifest fixes."""


def guess_in(
    call: Call, messages: Sequence[Message], catalog: Catalog, limits: Limits
) -> Guess | None:
    if not (entry := catalog.get(call.plugin, call.command)):
        return None
    outcomes = [m for m in map(innermost, messages) if isinstance(m, Outcome) and m.status == "ok"]
    results = [outcome.text.lower() for outcome in outcomes]
    given = [*results, *(m.text.lower() for m in messages if isinstance(m, UserMessage | Returned))]
    given += [m.trigger.body.lower() for m in messages if isinstance(m, UserMessage) and m.trigger]
    made = {(outcome.call.plugin, outcome.call.command) for outcome in outcomes}
    arguments = {fold(name): value for name, value in call.arguments.items()}
    for key, parameter in entry.parameters.items():
        value = arguments.get(key, parameter.argument.default)
        is_unneeded = value == parameter.argument.default and not parameter.required
        if is_unneeded or not is_id(entry, parameter):
            continue
        lookups = _lookups(entry, parameter, catalog, limits)
        # The user's word for a thing is seldom its id, so it counts only after a lookup.
        is_word = not _NUMBER.search(value_text(value))
        is_early = is_word and made.isdisjoint((one.plugin, one.command) for one in lookups)
        if value == "?":
            lookups = [one for one in lookups if is_complete(one, catalog)]
        elif value is not None and _was_given(value, results if is_early else given):
            continue
        if lookups:
            first = catalog.get(lookups[0].plugin, lookups[0].command)
            advice = f"Take it from the result of:\n{described(filter(None, [first]), 600)}"
            return Guess(f"{_HELD} that `{parameter.name}`. {advice}", lookups)
    if unknown := [name for name, value in call.arguments.items() if value == "?"]:
        return Guess(f"{_HELD} {listed(unknown)}. {_ASK}")
    if entry.command.effect != "read":
        for host in _LINK_HOST.findall(str(call).lower()):
            if not any(host in text for text in given):
                return Guess(f"{_HELD} a link to {host}. Leave it out, or ask for it.")
    return None


def is_held(outcome: Outcome) -> bool:
    return outcome.status == "invalid" and outcome.text.startswith(_HELD)


def is_unknown(outcome: Outcome) -> bool:
    """The model wrote `?` for a value that only the user can give."""
    return is_held(outcome) and outcome.text.endswith(_ASK)


def is_unclear(outcome: Outcome) -> bool:
    """The call has a time that only the user can settle."""
    return outcome.status == "invalid" and outcome.text.endswith(ASK_THE_USER)


def is_complete(call: Call, catalog: Catalog) -> bool:
    entry = catalog.get(call.plugin, call.command)
    return entry is not None and not any(name_problems(entry, call.arguments))


def outgrown(messages: Sequence[Message]) -> set[int]:
    """The positions of held calls that others have followed. A model repeats a guess it sees."""
    positions, start = set[int](), 0
    for at, message in enumerate(messages):
        if isinstance(message, ModelMessage):
            held = [isinstance(one, Outcome) and is_held(one) for one in messages[start + 1 : at]]
            if message.calls and held and all(held):
                positions.update(range(start, at))
            start = at
    return positions


def is_id(entry: CatalogEntry, parameter: Parameter) -> bool:
    """Where the manifest does not say, a whole number in the path is one."""
    for step, called in zip(entry.command.steps, entry.steps, strict=True):
        passed_to = [
            name for name, one in step.arguments.items() if one == f"args.{parameter.name}"
        ]
        if any(is_id(called, called.parameter(name)) for name in passed_to):
            return True
    in_path = entry.command.place_of(parameter.argument) == "path"
    is_number = parameter.shape.types == {"integer"} and not parameter.shape.choices
    return bool(parameter.argument.lookup) or (in_path and is_number)


def _was_given(value: Any, given: Sequence[str]) -> bool:
    if isinstance(value, list):
        return all(_was_given(item, given) for item in value)
    if isinstance(value, int | float):
        return any(abs(value) in map(float, _NUMBER.findall(text)) for text in given)
    # Only Latin letters and digits continue an id, since some scripts have no spaces.
    whole = re.compile(rf"(?<![a-z0-9]){re.escape(value_text(value).lower())}(?![a-z0-9])")
    return is_reference(value) or any(map(whole.search, given))


def _lookups(
    entry: CatalogEntry, parameter: Parameter, catalog: Catalog, limits: Limits
) -> list[Call]:
    if lookup := parameter.argument.lookup:
        return [parse_one(f"!{entry.plugin} {lookup}", catalog, limits)]
    return [
        Call(read.plugin, read.name)
        for read in catalog.commands(entry.plugin)
        if read.command.effect == "read"
        and not any(one.required and is_id(read, one) for one in read.parameters.values())
    ]
