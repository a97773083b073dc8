"""Stands in for an MCP server while an example is tested."""

from typing import Any

from relay.backends.backend import Plan
from relay.backends.mcp.servers import Ended, McpServers, Network
from relay.backends.mcp.tools import Offer, ServerTool
from relay.manifest.model import Command, Example
from relay.text import value_text


class _AcceptedTool(ServerTool):
    def fits(self, command: Command) -> bool:
        return True


class SampleServer(McpServers):
    """The example's `reply` is the tool's text, and a `status` from 400 on makes it an error."""

    def __init__(self, command: Command, example: Example) -> None:
        super().__init__()
        self._tool = _AcceptedTool(command.tool_name, "", {}, command.effect)
        self._example = example

    async def offer(self, *_: Any, **__: Any) -> Offer:
        return Offer("", "", {self._tool.name: self._tool})

    async def run(self, plan: Plan, network: Network) -> Ended:
        reply = self._example.reply
        content = [] if reply is None else [{"type": "text", "text": value_text(reply)}]
        return Ended({"content": content, "isError": self._example.status >= 400})
