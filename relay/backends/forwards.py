"""Which calls of memory's agents leave this process, and for where."""

from collections.abc import Iterable, Sequence

from relay.approval.forwarding import AgentCall, Forward
from relay.approval.rules import destination_of
from relay.backends.routing import backend_class
from relay.manifest.model import Command
from relay.manifest.plugin import Plugin
from relay.names import fold


def forwards_of(calls: Iterable[AgentCall], plugins: Sequence[Plugin]) -> list[Forward]:
    forwards = []
    for call in calls:
        plugin = next((one for one in plugins if fold(one.name) == fold(call.plugin)), None)
        if not plugin or not plugin.site:
            # The process that runs the agent may have it.
            forwards.append(Forward(call.agent, call.plugin, "", ""))
        elif backend_class(plugin.manifest).is_outside:
            destination = destination_of(plugin, plugin.manifest.command(call.command) or Command())
            forwards.append(Forward(call.agent, plugin.name, destination, plugin.site))
    return forwards
