"""Turns HTTP manifests into MCP servers, so that one test can run through both backends."""

import asyncio
import json
from pathlib import Path

import httpx
import mcp_types as types
import pytest
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from relay.backends.http.request_builder import build_request
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from tests.support.tool_server import result_of

both_backends = pytest.mark.parametrize("backend", ["http", "mcp"])


class McpGateway:
    """Each tool hands `answer` the request that its command would have sent."""

    def __init__(self, answer):
        self._answer, self._plugins = answer, {}
        self._server = Server(
            "gateway",
            get_tool_input_schema=lambda _: None,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    def converted(self, source):
        """A bundled plugin stays as it is."""
        if isinstance(source, str):
            return source
        document = json.loads(source.read_text()) if isinstance(source, Path) else source
        manifest = Manifest.model_validate(document)
        self._plugins[httpx.URL(manifest.api_url).host] = Plugin(manifest)
        commands = []
        for written, command in zip(document["commands"], manifest.commands, strict=True):
            tool = {k: v for k, v in written.items() if k not in ("method", "endpoint")}
            args = [
                {**one, "required": True} if one["name"] in command.placeholders else one
                for one in written.get("args", ())
            ]
            commands.append({**tool, "args": args, "effect": command.effect})
        return {**document, "mcp": "http", "private": manifest.private, "commands": commands}

    async def handle(self, request):
        if request.url.host not in self._plugins:
            return await self._answer(request)
        return await asyncio.create_task(self._served(request))

    async def _served(self, request):
        manager = StreamableHTTPSessionManager(self._server, stateless=True, json_response=True)
        async with manager.run():
            return await httpx.ASGITransport(manager.handle_request).handle_async_request(request)

    async def _list(self, context, params):
        commands = self._plugins[context.request.url.hostname].manifest.commands
        tools = [types.Tool(name=one.name, input_schema={"type": "object"}) for one in commands]
        return types.ListToolsResult(tools=tools)

    async def _call(self, context, params):
        plugin = self._plugins[context.request.url.hostname]
        [command] = [one for one in plugin.manifest.commands if one.name == params.name]
        own = build_request(plugin, command, params.arguments)
        reply = await self._answer(httpx.Request(own.method, own.url, content=own.body))
        return result_of(
            {"content": [{"type": "text", "text": reply.text}], "isError": reply.is_error}
        )
