"""What a conversation holds so far: whose data, and what the user typed."""

from collections.abc import Sequence

from relay.approval.addresses import addresses_in
from relay.approval.rules import values_in
from relay.assets import SCHEME, Provenance
from relay.calls.allow_list import WEBHOOK
from relay.calls.call import Trail
from relay.conversation.messages import (
    Message,
    ModelMessage,
    Nested,
    Outcome,
    UserMessage,
    innermost,
)
from relay.manifest.model import RESERVED_NAMES
from relay.text import compact_json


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
                    addresses |= addresses_in(message.text) - own
    return Trail(sources=frozenset(sources), typed=tuple(typed), addresses=frozenset(addresses))
