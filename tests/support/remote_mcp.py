"""The SDK's own MCP server and authorization server on a loopback port, with faults to order."""

import asyncio
import json
import secrets
import socket
import time
from contextlib import asynccontextmanager

import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.auth.provider import (
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

TOOLS = [
    types.Tool(
        name="echo",
        input_schema={"type": "object", "properties": {"text": {"type": "string"}}},
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(
        name="fill",
        input_schema={"type": "object", "properties": {"size": {"type": "integer"}}},
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(
        name="headers",
        input_schema={"type": "object"},
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(name="save", input_schema={"type": "object"}),
]


class Site:
    """Serves `self.answer` as an ASGI app."""

    key_file = None
    """With a key and its certificate, it speaks TLS."""

    @asynccontextmanager
    async def running(self):
        with socket.create_server(("127.0.0.1", 0)) as listening:
            self.authority = f"127.0.0.1:{listening.getsockname()[1]}"
            self.origin = f"http{'s' if self.key_file else ''}://{self.authority}"
            config = uvicorn.Config(
                self.answer,
                lifespan="off",
                interface="asgi3",
                log_config=None,
                ws="none",
                ssl_certfile=self.key_file,
            )
            config.load()
            self._uvicorn = uvicorn.Server(config)
            self._uvicorn.lifespan = config.lifespan_class(config)
            await self._uvicorn.startup([listening])
            try:
                yield self
            finally:
                self._uvicorn.servers[0].close()
                self.hang_up()
                for task in (tasks := list(self._uvicorn.server_state.tasks)):
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def hang_up(self):
        for connection in list(self._uvicorn.server_state.connections):
            connection.transport.abort()


class RemoteServer(Site):
    """`kind` is sessions, json, stateless, sse, or newest: the revision without a handshake."""

    def __init__(self, kind="sessions", issuer=None):
        self.kind, self.issuer = kind, issuer
        self.saved, self.requests = 0, []
        self.instead = {}
        """By method, an ASGI app that answers once in the server's place."""
        self.loses_answers = False
        self.forgotten = set()
        self._server = Server("Remote", on_list_tools=self._list, on_call_tool=self._call)
        self._sse = SseServerTransport("/messages")
        self._manager = StreamableHTTPSessionManager(
            self._server, stateless=kind == "stateless", json_response=kind == "json"
        )

    @property
    def url(self):
        return f"{self.origin}/mcp"

    def sent(self, method):
        return [headers for name, headers in self.requests if name == method]

    def forget_sessions(self):
        self.forgotten |= {headers.get("mcp-session-id") for _, headers in self.requests} - {None}

    @asynccontextmanager
    async def running(self):
        started = asyncio.Event()

        async def manage():
            async with self._manager.run():
                started.set()
                await asyncio.Future()

        # In a task of its own, as a fixture is entered and left in different ones.
        managing = asyncio.create_task(manage())
        await started.wait()
        try:
            async with super().running():
                yield self
        finally:
            managing.cancel()
            await asyncio.wait([managing])

    async def answer(self, scope, receive, send):
        request = Request(scope, receive)
        unread = [{"type": "http.request", "body": (body := await request.body())}]
        message = json.loads(body or "{}")
        self.requests.append((message.get("method"), request.headers))

        async def again():
            return unread.pop() if unread else await receive()

        await self._app_for(request, message)(scope, again, send)

    def _app_for(self, request, message):
        method, path = message.get("method"), request.url.path
        if self.issuer and path == "/.well-known/oauth-protected-resource/mcp":
            servers = [self.issuer.origin]
            return JSONResponse({"resource": self.url, "authorization_servers": servers})
        if path.rstrip("/") not in ("/mcp", "/messages"):
            return Response(status_code=404)
        if self.issuer and (refusal := self._refusal(request, message)):
            return refusal
        if method in self.instead:
            return self.instead.pop(method)
        if request.headers.get("mcp-session-id") in self.forgotten:
            return Response(status_code=404)
        if self.kind == "sse":
            if path == "/messages":
                return self._sse.handle_post_message
            return self._stream if request.method == "GET" else Response(status_code=405)
        if method == "server/discover" and self.kind != "newest":
            return Response(status_code=400)
        return self._manager.handle_request

    def _refusal(self, request, message):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        is_write = message.get("params", {}).get("name") == "save"
        grant = self.issuer.access.get(token)
        if not grant or grant.resource != self.url:
            return Response(None, 401, {"WWW-Authenticate": 'Bearer scope="read"'})
        if is_write and "write" not in grant.scopes:
            challenge = 'Bearer error="insufficient_scope", scope="write"'
            return Response(None, 403, {"WWW-Authenticate": challenge})
        return None

    async def _stream(self, scope, receive, send):
        async with self._sse.connect_sse(scope, receive, send) as streams:
            await self._server.run(*streams, self._server.create_initialization_options())

    async def _list(self, context, params):
        return types.ListToolsResult(tools=TOOLS)

    async def _call(self, context, params):
        arguments = params.arguments or {}
        text = arguments.get("text", "x" * arguments.get("size", 0))
        if params.name == "headers":
            text = f"You sent {context.request.headers.get('authorization')}"
        if params.name == "save":
            self.saved += 1
            text = "Saved"
        if self.loses_answers:
            self.hang_up()
        return types.CallToolResult(content=[types.TextContent(text=text)])


class AuthorizationServer(Site):
    """The user agrees at once. A code or a refresh token works once, and for one resource."""

    def __init__(self):
        self.registers, self.gives_secrets, self.instead = True, True, {}
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.lifetime, self.renewals, self.is_down, self.requests = 3600, 0, False, 0

    def add_client(self, client_id, secret, redirect_uri):
        self.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method="client_secret_post",
            scope="read write",
        )

    async def answer(self, scope, receive, send):
        self.requests += 1
        options = ClientRegistrationOptions(enabled=self.registers)
        issuer = AuthSettings(issuer_url=self.origin, resource_server_url=None).issuer_url
        app = Starlette(routes=create_auth_routes(self, issuer, None, options))
        app = self.instead.get(scope["path"], app)
        await (Response(status_code=503) if self.is_down else app)(scope, receive, send)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        if self.gives_secrets:
            client.client_secret = secrets.token_urlsafe()
            client.token_endpoint_auth_method = "client_secret_basic"
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            **params.model_dump(exclude={"state"}),
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 60,
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(code)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        self.renewals += 1
        return self._issue(token)

    def _issue(self, source):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        fields = source.model_dump(include={"client_id", "scopes", "resource"})
        self.access[access] = self.refresh[refresh] = RefreshToken(token=refresh, **fields)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)
