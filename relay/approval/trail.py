"""What a conversation holds so far: whose data, and what the user typed."""

from collections.abc import Sequence

from relay.approval.addresses import addresses_in
from relay.approval.rules import values_in
from relay.assets import SCHEME, Provenance
from relay.calls.allow_list import WEBHOOK
from relay.calls.call import Trail
from relay.conversation.conversation import Conversation
from relay.conversation.messages import (
    Message,
    ModelMessage,
    Nested,
    Outcome,
    UserMessage,
    innermost,
)
from relay.conversation.turn import since
from relay.manifest.model import RESERVED_NAMES
from relay.text import compact_json


def trail_of(messages: Sequence[Message]) -> Trail:
    return _extended(Trail(), frozenset(), messages)[0]


def current_trail(conversation: Conversation) -> Trail:
    """The same as `trail_of` its messages. Earlier turns are walked again only if they changed."""
    messages, done = conversation.messages, conversation.trail_checkpoint
    start = len(messages) - len(since(messages, UserMessage))
    if messages[: len(done.messages)] != done.messages:
        done.messages, done.trail, done.own_addresses = [], Trail(), frozenset()
    if new := messages[len(done.messages) : start]:
        done.trail, done.own_addresses = _extended(done.trail, done.own_addresses, new)
        done.messages += new
    return _extended(done.trail, done.own_addresses, messages[len(done.messages) :])[0]


def _extended(
    trail: Trail, written: frozenset[str], messages: Sequence[Message]
) -> tuple[Trail, frozenset[str]]:
    """`written` are the addresses that the model wrote. Returns both, with these messages added."""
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
                files = () if message.trigger else message.attachments
                typed += [message.text, *(SCHEME + file.id for file in files)]
                if message.trigger and message.attachments:
                    sources.add(Provenance(WEBHOOK, "", private=False))
                addresses |= addresses_in(message.text)
            case ModelMessage():
                sources.update(message.sources)
                own |= addresses_in(" ".join(compact_json(c.arguments) for c in message.calls))
                if message.direct and not is_nested:
                    typed += [text for call in message.calls for text in values_in(call.arguments)]
            case Outcome():
                sources.update(message.sources)
                # A model cannot vouch for an address by having it echoed or pieced together.
                selected = (
                    message.call.plugin in RESERVED_NAMES and "path" in message.call.arguments
                )
                # Nor can whoever sent a webhook, though its body is read back as an asset.
                is_delivered = any(source.plugin == WEBHOOK for source in message.sources)
                if message.status == "ok" and not selected and not is_delivered:
                    addresses |= addresses_in(message.text) - own - written
    longer = Trail(
        sources=trail.sources | sources,
        typed=trail.typed + tuple(typed),
        addresses=_union(trail.addresses, addresses),
    )
    return longer, _union(written, own)


def _union(many: frozenset[str], few: set[str]) -> frozenset[str]:
    """It copies only if something is new."""
    return many if few <= many else many | few
