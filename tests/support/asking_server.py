"""An MCP server on the SDK that asks the user questions, and whose tools a test may change."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

STATE = "the-servers-own-state"
FORM = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "title": "Your name", "minLength": 2},
        "guests": {"type": "integer", "title": "Guests", "minimum": 1, "default": 2},
        "outside": {"type": "boolean", "title": "Outside"},
        "meal": {"type": "string", "title": "Meal", "enum": ["lunch", "dinner"]},
    },
    "required": ["name"],
}


class AskingServer:
    """`/new` speaks revision 2026-07-28, and `/old` only those that begin with a handshake."""

    def __init__(self):
        self.tools, self.form, self.message = {}, FORM, "Who is it for?"
        self.bookings, self.answers, self.is_failing = 0, [], False
        self.has_asked, self.is_looking = asyncio.Event(), asyncio.Event()
        self.tool("book", "Book a table")
        self.tool("menu", "Show the menu", read_only_hint=True)
        self.tool("advise", "Suggest a dish", read_only_hint=True)

    def tool(self, name, description, **hints):
        self.tools[name] = types.Tool(
            name=name,
            description=description,
            input_schema={"type": "object", "properties": {}},
            annotations=types.ToolAnnotations(**hints),
        )

    def listed(self, path="new", **entry):
        """A file that names it `inn`."""
        servers = {"inn": {"url": f"{self.url}/{path}", **entry}}
        Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return "mcp.json"

    async def _list(self, context, params):
        return types.ListToolsResult(tools=list(self.tools.values()))

    async def _call(self, context, params):
        if params.name == "menu":
            if self.is_looking.is_set():
                await self.has_asked.wait()
                await asyncio.sleep(0.1)
            return types.CallToolResult(content=[types.TextContent(text="Soup")])
        self.bookings += params.name == "book" and not params.request_state
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self.has_asked.set()
            reply = await context.session.elicit_form(self.message, self.form, context.request_id)
        elif params.request_state == STATE:
            reply = params.input_responses["who"]
        else:
            form = types.ElicitRequestFormParams(message=self.message, requested_schema=self.form)
            requests = {"who": types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=requests, request_state=STATE)
        self.answers.append(reply.content if reply.action == "accept" else reply.action)
        return types.CallToolResult(content=[types.TextContent(text=f"Heard: {reply.action}")])

    @asynccontextmanager
    async def running(self):
        server = Server(
            "inn",
            get_tool_input_schema=lambda _: None,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        manager = StreamableHTTPSessionManager(server)
        started, stop = asyncio.Event(), asyncio.Event()

        async def app(scope, receive, send):
            asks_for_new = (b"mcp-method", b"server/discover") in scope["headers"]
            if self.is_failing or (scope["path"] == "/old" and asks_for_new):
                await send(
                    {"type": "http.response.start", "status": 503 if self.is_failing else 400}
                )
                await send({"type": "http.response.body"})
            else:
                await manager.handle_request(scope, receive, send)

        async def manage():
            async with manager.run():
                started.set()
                await stop.wait()

        config = uvicorn.Config(app, interface="asgi3", lifespan="off", log_config=None)
        config.load()
        self._state, port = uvicorn.server.ServerState(), socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{port.getsockname()[1]}"
        managing = asyncio.create_task(manage())
        await started.wait()
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: config.http_protocol_class(config, self._state, {}), sock=port
        )
        try:
            yield self
        finally:
            self.go_down()
            stop.set()
            await managing

    def go_down(self):
        self._listener.close()
        for connection in list(self._state.connections):
            connection.transport.abort()
