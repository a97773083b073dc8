"""Any chat model can use any HTTP API, through one JSON manifest."""

from importlib import import_module

# Without importing `typing`, which alone takes longer than the rest of this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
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

_HOMES = {
    "relay.assistant": "Assistant",
    "relay.conversation": "Conversation Turn",
    "relay.core.assets": "Asset",
    "relay.core.calls": "Call Caller Request Result ToolCall",
    "relay.core.chunks": "CutOff Prose Usage",
    "relay.core.errors": "ManifestError ModelError RelayError",
    "relay.core.limits": "Limits",
    "relay.core.messages": "Approval Outcome",
    "relay.dispatch": "Relay",
    "relay.models.local": "LocalModel",
    "relay.models.model": "Model Profile",
    "relay.models.remote": "RemoteModel",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A name is loaded on first use, so a program pays only for the parts that it uses."""
        for module, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(module), name))
        raise AttributeError(f"module 'relay' has no attribute '{name}'")
