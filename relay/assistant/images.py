"""The images in a conversation, for a model that can see."""

import base64
from typing import Any

from relay.assets import AssetStore, Label
from relay.assistant.transcript import last_compaction
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Outcome, UserMessage

# What every provider takes.
_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MOST_BYTES = 3_750_000
_MOST_IMAGES = 8


async def images_in(conversation: Conversation, store: AssetStore) -> dict[str, dict[str, Any]]:
    """The newest ones as content parts, by the id of their asset."""
    labels: list[Label] = []
    for message in conversation.messages[last_compaction(conversation.messages).first :]:
        if isinstance(message, UserMessage):
            labels += message.attachments
        elif isinstance(message, Outcome):
            labels += message.assets
    fitting = [one for one in labels if one.content_type in _TYPES and one.size <= _MOST_BYTES]
    images = {}
    for label in fitting[-_MOST_IMAGES:]:
        if asset := await store.get(conversation.user, label.id):
            url = f"data:{asset.content_type};base64,{base64.b64encode(asset.data).decode()}"
            images[label.id] = {"type": "image_url", "image_url": {"url": url}}
    return images
