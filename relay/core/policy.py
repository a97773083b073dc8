"""When a call needs approval. Text from an API can steer a model, so no rule trusts the model."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from relay.core import styles, web
from relay.core.assets import SCHEME, Provenance
from relay.core.calls import Call, Permission, Question, Trail, compact_json
from relay.core.catalog import Entry
from relay.core.messages import Message, ModelMessage, Nested, Outcome, UserMessage, innermost
from relay.core.names import fold, listed
from relay.core.plugin import Plugin


def trail_of(messages: Sequence[Message]) -> Trail:
    sources: set[Provenance] = set()
    typed: list[str] = []
    addresses: set[str] = set()
    own: set[str] = set()
    for message in messages:
        # What an assistant was told or wrote is never the user's word, however deep it lies.
        is_nested = isinstance(message, Nested)
        match message := innermost(message):
            case UserMessage() if message.relayed:
                sources.update(message.relayed.sources)
            case UserMessage() if not is_nested:
                typed += [message.text, *(SCHEME + file.id for file in message.attachments)]
                addresses |= web.addresses_in(message.text)
            case ModelMessage():
                sources.update(message.sources)
                own |= web.addresses_in(" ".join(compact_json(c.arguments) for c in message.calls))
                if message.direct and not is_nested:
                    typed += [text for call in message.calls for text in _values(call.arguments)]
            case Outcome():
                sources.update(message.sources)
                # A model cannot vouch for an address by having it echoed or pieced together.
                selected = (message.call.plugin, message.call.command) == ("assets", "select")
                if message.status == "ok" and not selected:
                    addresses |= web.addresses_in(message.text) - own
    return Trail(sources=frozenset(sources), typed=tuple(typed), addresses=frozenset(addresses))


def question(
    plugin: Plugin, entry: Entry, call: Call, trail: Trail, carried: Collection[Provenance]
) -> Question | None:
    """None if the call may simply run. `carried` are the sources of the assets that it names."""
    effect, own = entry.command.effect, (entry.plugin, plugin.source.site)
    others = {one for one in (*trail.sources, *carried) if (one.plugin, one.site) != own}
    private = sorted({source.plugin for source in others if source.private})
    leaks = private and entry.manifest.is_outside and not _all_typed(entry, call, trail.typed)
    # A saved link is fetched too, a moment later.
    fetched = call.arguments.get(
        {"web": "url", "memory": "link"}.get(entry.manifest.service or "", "")
    )
    unvouched = fetched is not None and web.plain(str(fetched)) not in trail.addresses
    if effect == "read" and not leaks and not unvouched:
        return None

    # A permission names where it leads, so that it does not pass to a changed plugin.
    site = "the web" if entry.manifest.service == "web" else plugin.base_url(entry.command)
    grants, concerns = [], []
    if effect == "write":
        route = f"{entry.command.method} {site}{entry.command.endpoint}"
        grants.append(Permission(entry.plugin, route, command=entry.name, form=_form(entry)))
    if leaks:
        grants += [Permission(entry.plugin, site, source=name) for name in private]
        concerns.append(f"This may pass your data from {listed(private)} to {entry.plugin}.")
    if unvouched:
        concerns.append("Neither you nor an earlier result gave this address.")
    if effect == "destructive" or unvouched:
        grants = []
    steered = effect == "write" and bool(others)
    return Question(" ".join(concerns) or None, tuple(grants), bool(grants) and not steered)


def _form(entry: Entry) -> str:
    """What shapes the request. Wording may change, and the permission stays."""
    arguments = [
        [a.name, a.wire, a.place, a.const, a.default, a.style, a.slashes]
        for a in entry.command.args
    ]
    parts = [entry.manifest.headers, entry.command.body, arguments]
    return hashlib.sha256(compact_json(parts).encode()).hexdigest()[:16]


def _all_typed(entry: Entry, call: Call, typed: Sequence[str]) -> bool:
    def is_default(name: str, value: Any) -> bool:
        argument = entry.parameters[fold(name)].argument
        return argument.has_default and value == argument.default

    def was_typed(value: str) -> bool:
        # A model adds the scheme that people leave out.
        words = re.sub("^https?://", "", value.lower())
        if not any(words in text for text in lowered):
            return False
        # As whole words, or any text could be spelled out from the user's letters.
        whole = re.compile(rf"(?<!\w){re.escape(words)}(?!\w)")
        return any(map(whole.search, lowered))

    lowered = [text.lower() for text in typed]
    given = {name: value for name, value in call.arguments.items() if not is_default(name, value)}
    return all(map(was_typed, set(_values(given))))


def _values(arguments: Any, *, top: bool = True) -> Iterator[str]:
    """Every value, and every key below the arguments' own names."""
    if isinstance(arguments, dict):
        yield from () if top else arguments
        arguments = list(arguments.values())
    if isinstance(arguments, list):
        for item in arguments:
            yield from _values(item, top=False)
    else:
        yield styles.as_text(arguments)
