"""Mends the optional arguments that a small model most often gets wrong, from the user's words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from relay.calls.call import Call
from relay.conversation.messages import Message, ModelMessage, UserMessage
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.small_models import phrases
from relay.small_models.guesses import given, last_turns

_TAKES_TIME = "when, in the user's words"


def amended(reply: ModelMessage, messages: Sequence[Message], catalog: Catalog) -> ModelMessage:
    """What destroys is left as it was written: there, an optional argument narrows the harm."""
    asked = next((m.text for m in reversed(messages) if isinstance(m, UserMessage)), "")
    is_only = len(reply.calls) == 1 and isinstance(messages[-1], UserMessage)

    def amend(call: Call) -> Call:
        if call.error or call.native or not (entry := catalog.get(call.plugin, call.command)):
            return call
        arguments = dict(call.arguments)
        if entry.command.effect == "write":
            forgotten = _day_for(entry, asked) if is_only else {}
            arguments = forgotten | _without_made_up_times(entry, arguments, messages)
        elif entry.command.effect == "read" and is_only and phrases.wants_all(asked):
            arguments = entry.widest | arguments
        return call if arguments == call.arguments else Call(call.plugin, call.command, arguments)

    return replace(reply, calls=tuple(map(amend, reply.calls)))


def _day_for(entry: CatalogEntry, asked: str) -> dict[str, Any]:
    names, day = _time_arguments(entry), phrases.day_in(asked)
    return {names[0]: day} if day and len(names) == 1 else {}


def _without_made_up_times(
    entry: CatalogEntry, arguments: dict[str, Any], messages: Sequence[Message]
) -> dict[str, Any]:
    # The last turn may only answer a question about the one before.
    said = [m.text for m in last_turns(messages, 2) if isinstance(m, UserMessage)]
    if any(map(phrases.mentions_time, said)):
        return arguments
    optional = {one.name for one in entry.parameters.values() if not one.required}

    def is_made_up(name: str, value: str) -> bool:
        if phrases.is_time(value):
            return name in optional and not any(value in text for text in given(messages))
        return name in _time_arguments(entry) and value.lower() not in " ".join(said).lower()

    return {name: value for name, value in arguments.items() if not is_made_up(name, str(value))}


def _time_arguments(entry: CatalogEntry) -> list[str]:
    optional = (one.argument for one in entry.parameters.values() if not one.required)
    return [one.name for one in optional if _TAKES_TIME in one.description.lower()]
