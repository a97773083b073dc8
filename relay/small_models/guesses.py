"""Notices where a small model has guessed: a number, a link, or what a link says."""

import re
from collections.abc import Sequence

from relay.calls.call import Call
from relay.calls.usage import described
from relay.conversation.messages import Message, ModelMessage, Outcome, UserMessage, innermost
from relay.manifest.catalog import Catalog, CatalogEntry, Parameter
from relay.small_models.phrases import is_question, links_in, numbers_in

_NO_NUMBER = "Not run: nobody gave"
_UNREAD = "Not run: nobody has read the link."
_NO_LINK = "Not run: there is no such link."
_LINK_HOST = re.compile(r"https?://([\w-]+(?:\.[\w-]+)*)")


def guess_in(call: Call, messages: Sequence[Message], catalog: Catalog) -> str | None:
    """What to tell the model. Only where some command could find what it guessed."""
    if call.error or not (entry := catalog.get(call.plugin, call.command)):
        return None
    writes = entry.command.effect != "read"
    is_blind = writes or entry.manifest.service == "memory"
    if _ignores_link(messages, is_blind) and (readers := _readers(catalog)):
        return f"{_UNREAD} Read it first:\n{described(readers[:1], 600)}"
    hosts = _LINK_HOST.findall(str(call)) if writes else []
    if any(not any(host.lower() in text.lower() for text in given(messages)) for host in hosts):
        return f"{_NO_LINK} Use a command that needs none."
    if not (numbers := _numbers_of(entry)) or not (lookups := _lookups(call.plugin, catalog)):
        return None
    known = {number for text in given(messages) for number in numbers_in(text)}
    for parameter in numbers:
        value = call.arguments.get(parameter.name)
        # A quantity may have been worked out from others, but an id never is.
        is_id = entry.command.place_of(parameter.argument) == "path"
        if isinstance(value, int | float):
            is_guess = abs(value) not in known and (is_id or not known)
        else:
            is_guess = is_id
        if is_guess:
            advice = f"Look it up first:\n{described(lookups[:1], 600)}"
            return f"{_NO_NUMBER} `{parameter.name}`. {advice}"
    return None


def is_held(outcome: Outcome) -> bool:
    return outcome.status == "invalid" and outcome.text.startswith((_NO_NUMBER, _NO_LINK, _UNREAD))


def lacks_number(outcome: Outcome) -> bool:
    """Its command was the right one, so it is called again after the lookup."""
    return is_held(outcome) and outcome.text.startswith(_NO_NUMBER)


def is_held_again(call: Call, messages: Sequence[Message]) -> bool:
    outcomes = [one for one in last_turns(messages, 1) if isinstance(one, Outcome)]
    return any(is_held(one) and one.call == call for one in outcomes[-1:])


def others_due(messages: Sequence[Message], catalog: Catalog) -> list[CatalogEntry]:
    """The commands to choose from, if one has just been held back for a made-up link."""
    last = messages[-1]
    if not (isinstance(last, Outcome) and last.text.startswith(_NO_LINK) and is_held(last)):
        return []
    held = catalog.get(last.call.plugin, last.call.command)
    return [one for one in catalog if one is not held]


def lookups_due(messages: Sequence[Message], catalog: Catalog) -> list[CatalogEntry]:
    """The commands to choose from, if a call has just been held back for a made-up number."""
    last = messages[-1]
    if isinstance(last, Outcome) and lacks_number(last):
        return _lookups(last.call.plugin, catalog)
    return []


def readings_due(messages: Sequence[Message], catalog: Catalog) -> list[Call]:
    """The calls to choose from, if one has just been held back for an unread link."""
    asked, last = last_turns(messages, 1)[0], messages[-1]
    if not (isinstance(last, Outcome) and last.text.startswith(_UNREAD) and is_held(last)):
        return []
    return [
        Call(reader.plugin, reader.name, {parameter.name: link})
        for reader in _readers(catalog)
        for parameter in reader.parameters.values()
        if parameter.required
        for link in links_in(asked.text if isinstance(asked, UserMessage) else "")
    ]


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


def given(messages: Sequence[Message]) -> list[str]:
    said = [m.text for m in messages if isinstance(m, UserMessage)]
    results = (m for m in map(innermost, messages) if isinstance(m, Outcome))
    return [*said, *(result.text for result in results if result.status == "ok")]


def last_turns(messages: Sequence[Message], count: int) -> Sequence[Message]:
    starts = [at for at, message in enumerate(messages) if isinstance(message, UserMessage)]
    return messages[min(starts[-count:], default=0) :]


def _ignores_link(messages: Sequence[Message], is_blind: bool) -> bool:
    """A blind call cannot tell what a page says. After its first reply, the model can insist."""
    asked, *after = last_turns(messages, 1)
    replies = [message for message in after if isinstance(message, ModelMessage)]
    if not isinstance(asked, UserMessage) or len(replies) != 1:
        return False
    written = " ".join(map(str, replies[0].calls))
    hosts = _LINK_HOST.findall(asked.text)
    is_unused = not any(host in written for host in hosts)
    return bool(hosts) and (is_unused or (is_blind and is_question(asked.text)))


def _readers(catalog: Catalog) -> list[CatalogEntry]:
    return [entry for entry in catalog if entry.manifest.service == "web"]


def _lookups(plugin: str, catalog: Catalog) -> list[CatalogEntry]:
    reads = (one for one in catalog.commands(plugin) if one.command.effect == "read")
    return [one for one in reads if not _numbers_of(one)]


def _numbers_of(entry: CatalogEntry) -> list[Parameter]:
    return [one for one in entry.parameters.values() if one.required and one.shape.is_numeric]
