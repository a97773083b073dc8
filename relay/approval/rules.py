"""When a call needs approval. Text from an API can steer a model, so no rule trusts the model."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from relay.approval.addresses import plain_address
from relay.approval.forwarding import Forward
from relay.assets import Provenance
from relay.calls.call import Call, Trail
from relay.calls.request import Permission, Question
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import Command
from relay.manifest.plugin import Plugin
from relay.text import listed, value_text


def question_for(
    plugin: Plugin,
    entry: CatalogEntry,
    call: Call,
    trail: Trail,
    carried: Collection[Provenance],
    forwards: Sequence[Forward],
    *,
    is_outside: bool,
) -> Question | None:
    """None if the call may simply run. `carried` are the sources of the assets that it names."""
    effect, held = entry.command.effect, {*trail.sources, *carried}
    others = _foreign(held, entry.plugin, plugin.source.site)
    private = _private(others) if is_outside else []
    passed_on = {one: _private(_foreign(held, one.plugin, one.site)) for one in forwards}
    leaks = (private or any(passed_on.values())) and not all_typed(
        entry, call.arguments, trail.typed
    )
    # A saved link is fetched too, a moment later.
    fetched = call.arguments.get(
        {"web": "url", "memory": "link"}.get(entry.manifest.service or "", "")
    )
    unvouched = fetched is not None and plain_address(str(fetched)) not in trail.addresses
    if effect == "read" and not leaks and not unvouched:
        return None

    site = destination_of(plugin, entry.command)
    grants, concerns = [], []
    if effect == "write":
        route = f"{entry.command.method} {site}{entry.command.endpoint}"
        grants.append(Permission(entry.plugin, route, command=entry.name, form=_form(entry)))
    if leaks and private:
        grants += [Permission(entry.plugin, site, source=name) for name in private]
        concerns.append(f"This may pass your data from {listed(private)} to {entry.plugin}.")
    for forward, names in passed_on.items():
        if leaks and names:
            grants += [Permission(forward.plugin, forward.destination, source=n) for n in names]
            concerns.append(
                f"The memory agent {forward.agent} may pass your data "
                f"from {listed(names)} to {forward.plugin}."
            )
    if unvouched:
        concerns.append("Neither you nor an earlier result gave this address.")
    makes_routine = entry.manifest.service == "routines" and effect != "read"
    is_final = effect == "destructive" or unvouched or makes_routine
    if is_final:
        grants = []
    steered = effect == "write" and bool(others)
    distinct = tuple(dict.fromkeys(grants))
    return Question(
        " ".join(concerns) or None,
        distinct,
        bool(grants) and not steered,
        entry.name,
        others=frozenset(one.plugin for one in others if effect != "read" or one.private),
        needs_person=is_final or (bool(leaks) and any(passed_on.values())),
        makes_routine=makes_routine,
    )


def destination_of(plugin: Plugin, command: Command) -> str:
    """A permission names where it leads, so that it does not pass to a changed plugin."""
    return "the web" if plugin.manifest.service == "web" else plugin.base_url(command)


def _foreign(sources: Collection[Provenance], plugin: str, site: str) -> list[Provenance]:
    return [one for one in sources if (one.plugin, one.site) != (plugin, site)]


def _private(sources: Collection[Provenance]) -> list[str]:
    return sorted({source.plugin for source in sources if source.private})


def _form(entry: CatalogEntry) -> str:
    """What shapes the request. Wording may change, and the permission stays."""
    arguments = [
        [a.name, a.wire, a.place, a.const, a.default, a.style, a.slashes]
        for a in entry.command.args
    ]
    parts = [entry.manifest.headers, entry.command.body, arguments]
    # Only where they are used, so that earlier permissions keep their digests.
    parts += filter(None, [entry.command.template, *(a.generate for a in entry.command.args)])
    text = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def all_typed(entry: CatalogEntry, arguments: Mapping[str, Any], typed: Sequence[str]) -> bool:
    def is_default(name: str, value: Any) -> bool:
        argument = entry.parameter(name).argument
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
    given = {name: value for name, value in arguments.items() if not is_default(name, value)}
    return all(map(was_typed, set(values_in(given))))


def values_in(arguments: Any, *, top: bool = True) -> Iterator[str]:
    """Every value, and every key below the arguments' own names."""
    if isinstance(arguments, dict):
        yield from () if top else arguments
        arguments = list(arguments.values())
    if isinstance(arguments, list):
        for item in arguments:
            yield from values_in(item, top=False)
    else:
        yield value_text(arguments)
