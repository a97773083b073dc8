"""An example's sample replies, which stand in for the API or MCP server while it is tested."""

from typing import Any

import httpx

from relay.approval.consent import Consent
from relay.backends.backend import Plan
from relay.backends.mcp.servers import Ended, McpServers, Network
from relay.backends.mcp.tools import Offer, ServerTool
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import Command, Example
from relay.text import value_text


class Samples:
    """It is the engine's `Admission`, so that it knows which step a request belongs to."""

    def __init__(self, entry: CatalogEntry, example: Example) -> None:
        self.commands = [one.command for one in entry.steps or [entry]]
        self._example = example
        replies = example.replies or [example.reply]
        self._due = list(zip(self.commands, replies, strict=False))
        self._first: list[Any] = []

    async def admit(self, plan: Plan, consent: Consent | None) -> str | None:
        while self._due:
            command, reply = self._due.pop(0)
            if command.name == plan.entry.name:
                self._first = [reply]
                return None
        return f"The example's `replies` has none for `{plan.entry.name}`."

    def next(self) -> tuple[int, Any]:
        """A step's further requests are for pages or a job. `status` is the last reply's."""
        if not self._first:
            return 200, self._example.then or []
        return 200 if self._due else self._example.status, self._first.pop()

    def answer(self, _: httpx.Request) -> httpx.Response:
        status, body = self.next()
        if not isinstance(body, str):
            return httpx.Response(status, json=body)
        is_page = body.lstrip().lower().startswith(("<html", "<!doctype html"))
        return httpx.Response(status, html=body) if is_page else httpx.Response(status, text=body)


class _AcceptedTool(ServerTool):
    def fits(self, command: Command) -> bool:
        return True


class SampleServer(McpServers):
    """A reply is the tool's text, and a `status` from 400 on makes it an error."""

    def __init__(self, samples: Samples) -> None:
        super().__init__()
        self._samples = samples

    async def offer(self, *_: Any, **__: Any) -> Offer:
        tools = (_AcceptedTool(one.tool_name, "", {}, one.effect) for one in self._samples.commands)
        return Offer("", "", {tool.name: tool for tool in tools})

    async def run(self, plan: Plan, network: Network) -> Ended:
        status, reply = self._samples.next()
        content = [] if reply is None else [{"type": "text", "text": value_text(reply)}]
        return Ended({"content": content, "isError": status >= 400})
