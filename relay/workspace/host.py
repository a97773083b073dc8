"""What a program that embeds the server supplies in place of the environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from relay.dispatch import Approve
from relay.loading import ByPlugin
from relay.net.exchange import Transport
from relay.plugins.services import App


@dataclass(frozen=True)
class Host:
    secrets: ByPlugin = field(default_factory=dict, repr=False)
    approve: Approve = None
    transport: Transport | None = None
    apps: Mapping[str, App] = field(default_factory=dict)
    authenticates: bool = False
    """It signs users in itself, and its secrets serve them all."""
