"""Any chat model can use any HTTP API, through one JSON manifest."""

from relay.assistant import Assistant
from relay.conversation import Conversation, Turn
from relay.core.assets import Asset
from relay.core.calls import Call, Caller, Request, Result, ToolCall
from relay.core.chunks import CutOff, Prose, Usage
from relay.core.errors import ManifestError, ModelError, RelayError
from relay.core.limits import Limits
from relay.core.messages import Approval, Outcome
from relay.dispatch import Relay
from relay.models.local import LocalModel
from relay.models.model import Model, Profile
from relay.models.remote import RemoteModel

__all__ = [
    "Approval",
    "Asset",
    "Assistant",
    "Call",
    "Caller",
    "Conversation",
    "CutOff",
    "Limits",
    "LocalModel",
    "ManifestError",
    "Model",
    "ModelError",
    "Outcome",
    "Profile",
    "Prose",
    "Relay",
    "RelayError",
    "RemoteModel",
    "Request",
    "Result",
    "ToolCall",
    "Turn",
    "Usage",
]
