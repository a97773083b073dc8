"""What a program that embeds the server supplies in place of the environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from relay.approval.consent import Approve
from relay.backends.backend import App
from relay.loader.settings import ByPlugin
from relay.net.exchange import Transport


@dataclass(frozen=True)
class Host:
    secrets: ByPlugin = field(default_factory=dict, repr=False)
    approve: Approve = None
    transport: Transport | None = None
    apps: Mapping[str, App] = field(default_factory=dict)
    authenticates: bool = False
    """It signs users in itself, and its secrets serve them all."""
