"""An MCP server on the SDK, on every transport, whose tools a test may change."""

import asyncio
import inspect
import json
import os
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

BRIDGE = str(Path(__file__).with_name("stdio_bridge.py"))
_UNKNOWN_METHOD = {"code": -32601, "message": "Method not found"}


def result_of(reply):
    """Text, or a `CallToolResult` as JSON."""
    if isinstance(reply, str):
        reply = {"content": [{"type": "text", "text": reply}]}
    return types.CallToolResult.model_validate({"content": [], **reply})


class ToolServer:
    """It has a thread of its own, since `Relay.load` blocks its caller's."""

    def __init__(self):
        self.tools, self._replies = {}, {}
        self.calls, self.programs, self.headers = [], [], []
        self.is_old = False
        """Its programs know only the revisions that begin with a handshake."""
        self._server = Server(
            "shop",
            get_tool_input_schema=lambda _: None,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        self._web, self._pipes = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
        self.origin = f"http://127.0.0.1:{self._web.getsockname()[1]}"

    def tool(self, name, reply="ok", *, about="", hints=None, schema=None, **properties):
        """`reply` may be a function of the arguments."""
        self._replies[name] = reply
        self.tools[name] = types.Tool(
            name=name,
            description=about,
            input_schema={"type": "object", "properties": properties, **(schema or {})},
            annotations=hints and types.ToolAnnotations.model_validate(hints),
        )

    def program(self, *args, **fields):
        """Its entry in a list of servers."""
        port = str(self._pipes.getsockname()[1])
        return {"command": sys.executable, "args": ["-SI", BRIDGE, port, *args], **fields}

    @contextmanager
    def running(self):
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()

        def run():
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield self
        finally:
            self._loop.call_soon_threadsafe(self._stop.set)
            thread.join()

    async def _list(self, context, params):
        """In pages, as a client must follow them."""
        start = int(params.cursor) if params and params.cursor else 0
        tools, end = list(self.tools.values()), start + 50
        return types.ListToolsResult(
            tools=tools[start:end], next_cursor=str(end) if end < len(tools) else None
        )

    async def _call(self, context, params):
        self.calls.append((params.name, params.arguments))
        reply = self._replies[params.name]
        reply = reply(**params.arguments) if callable(reply) else reply
        return result_of(await reply if inspect.isawaitable(reply) else reply)

    async def _serve(self):
        self._managers = {
            "/mcp": StreamableHTTPSessionManager(self._server),
            "/stateless": StreamableHTTPSessionManager(self._server, stateless=True),
            "/sessions": StreamableHTTPSessionManager(self._server),
        }
        self._sse = SseServerTransport("/messages")
        config = uvicorn.Config(self._app, interface="asgi3", lifespan="off", log_config=None)
        config.load()
        loop, state = asyncio.get_running_loop(), uvicorn.server.ServerState()
        first, second, third = (manager.run() for manager in self._managers.values())
        async with first, second, third:
            listeners = [
                await asyncio.start_server(self._pipe, sock=self._pipes, limit=10**8),
                await loop.create_server(
                    lambda: config.http_protocol_class(config, state, {}), sock=self._web
                ),
            ]
            await self._stop.wait()
            for listener in listeners:
                listener.close()
            for connection in list(state.connections):
                connection.transport.abort()

    async def _app(self, scope, receive, send):
        """`/stateless` and `/sessions` know only the revisions that begin with a handshake."""
        path, headers = scope["path"], {k.decode(): v.decode() for k, v in scope["headers"]}
        self.headers.append(headers)
        is_refused = path != "/mcp" and headers.get("mcp-method") == "server/discover"
        if path in self._managers and not is_refused:
            await self._managers[path].handle_request(scope, receive, send)
        elif path == "/sse" and scope["method"] == "GET":
            async with self._sse.connect_sse(scope, receive, send) as streams:
                await self._server.run(*streams, self._server.create_initialization_options())
        elif path == "/messages":
            await self._sse.handle_post_message(scope, receive, send)
        else:
            await send({"type": "http.response.start", "status": 400 if is_refused else 404})
            await send({"type": "http.response.body"})

    async def _pipe(self, reader, writer):
        self.programs.append(json.loads(await reader.readline()))
        output = _Output(writer)

        async def lines():
            async for line in reader:
                message = json.loads(line)
                if self.is_old and message.get("method") == "server/discover":
                    refusal = {"jsonrpc": "2.0", "id": message["id"], "error": _UNKNOWN_METHOD}
                    await output.write(json.dumps(refusal) + "\n")
                else:
                    yield line.decode()

        # A test may kill the program, or end, in the middle of a call.
        with suppress(Exception, asyncio.CancelledError):
            async with stdio_server(lines(), output) as streams:
                await self._server.run(*streams, self._server.create_initialization_options())
        writer.close()


class _Output:
    def __init__(self, writer):
        self._writer, self.flush = writer, writer.drain

    async def write(self, text):
        self._writer.write(text.encode())


def is_running(program):
    try:
        os.kill(program["pid"], 0)
    except ProcessLookupError:
        return False
    return True


def write_servers(path="mcp.json", **servers):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"mcpServers": servers}))
    return str(path)
