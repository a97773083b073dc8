"""Any chat model can use any HTTP API, through one JSON manifest."""

from importlib import import_module

# Without importing `typing`, which alone takes longer than the rest of this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay.assets import Asset
    from relay.assistant.assistant import Assistant
    from relay.calls.call import Call, Caller, ToolCall
    from relay.calls.request import Request
    from relay.calls.result import Result
    from relay.conversation.conversation import Conversation, Turn
    from relay.conversation.messages import Approval, Outcome
    from relay.errors import ManifestError, ModelError, RelayError
    from relay.limits import Limits
    from relay.models.chunks import CutOff, Prose, Usage
    from relay.models.local import LocalModel
    from relay.models.model import Model, Profile
    from relay.models.remote import RemoteModel
    from relay.relay import Relay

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

_MODULES = {
    "assets": "Asset",
    "assistant.assistant": "Assistant",
    "calls.call": "Call Caller ToolCall",
    "calls.request": "Request",
    "calls.result": "Result",
    "conversation.conversation": "Conversation Turn",
    "conversation.messages": "Approval Outcome",
    "errors": "ManifestError ModelError RelayError",
    "limits": "Limits",
    "models.chunks": "CutOff Prose Usage",
    "models.local": "LocalModel",
    "models.model": "Model Profile",
    "models.remote": "RemoteModel",
    "relay": "Relay",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A name is loaded on first use, so a program pays only for the parts that it uses."""
        for module, names in _MODULES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"relay.{module}"), name))
        raise AttributeError(f"module 'relay' has no attribute '{name}'")
