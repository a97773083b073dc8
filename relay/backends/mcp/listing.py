"""Asks an MCP server for its tools, page by page."""

from typing import Any

import mcp_types as types
from mcp import Client

from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.tools import Offer, ServerTool, effect_of
from relay.backends.mcp.transports import Way
from relay.net.masking import Mask

_MOST_TOOLS = 2000


async def offer_of(client: Client, way: Way, plugin: str, mask: Mask) -> Offer:
    tools: dict[str, ServerTool] = {}
    cursor = None
    for _ in range(_MOST_TOOLS if client.server_capabilities.tools is not None else 0):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: _tool(tool, mask) for tool in page.tools}
        if len(tools) > _MOST_TOOLS:
            raise ServerError(f"The MCP server {plugin} has over {_MOST_TOOLS:,} tools.")
        if not (cursor := page.next_cursor):
            break
    name = client.server_info.name if client.server_info else ""
    instructions = mask(client.instructions or "")
    return Offer(name, instructions, tools, "sse" if way.transport == "sse" else "http")


def _tool(tool: types.Tool, mask: Mask) -> ServerTool:
    hints = tool.annotations or types.ToolAnnotations()
    effect = effect_of(hints.read_only_hint, hints.destructive_hint)
    about = mask(tool.description or tool.title or "")
    return ServerTool(tool.name, about, _masked(tool.input_schema, mask), effect)


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
