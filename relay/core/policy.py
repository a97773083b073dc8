"""When a call needs approval beyond being a write. None of it relies on the model's obedience."""

from collections.abc import Sequence

from relay.core import web
from relay.core.calls import Call, Trail, compact_json
from relay.core.catalog import Entry
from relay.core.messages import Message, ModelMessage, Outcome, UserMessage


def trail_of(messages: Sequence[Message]) -> Trail:
    addresses: set[str] = set()
    own: set[str] = set()
    for message in messages:
        match message:
            case UserMessage():
                addresses |= web.addresses_in(message.text)
            case ModelMessage():
                own |= web.addresses_in(" ".join(compact_json(c.arguments) for c in message.calls))
            # A model cannot vouch for an address by having it echoed, or joined by a selection.
            case Outcome(status="ok") if (message.call.plugin, message.call.command) != (
                "assets",
                "select",
            ):
                addresses |= web.addresses_in(message.text) - own
    return Trail(addresses=frozenset(addresses))


def concern(entry: Entry, call: Call, trail: Trail) -> str | None:
    if (
        entry.manifest.service == "web"
        and web.plain(str(call.arguments.get("url"))) not in trail.addresses
    ):
        return "Neither you nor an earlier result gave this address."
    return None
