"""The plugins as an MCP server."""

import base64
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.types import Receive, Scope, Send

from relay.approval.consent import caution
from relay.assets import SCHEME, Label, as_text, id_of
from relay.backends.routing import backend_class
from relay.calls.request import Request
from relay.calls.result import DECLINED, UNKNOWN_ADVICE, Result
from relay.errors import UnavailableError
from relay.extras import distribution
from relay.prompt.tools import Tool
from relay.relay import Relay
from relay.service.workspace import Workspace
from relay.store.db.guard import RemovedError

Context = ServerRequestContext[Any, Any]

# Nothing to fill in: to accept the form is to approve.
_CONFIRMATION: dict[str, Any] = {"type": "object", "properties": {}}
_CANNOT_ASK = (
    "Not sent: this call needs the user's approval, and this client cannot be asked for it. "
    "If the client confirms tool calls itself, start the relay with --client-confirms."
)
_INSTRUCTIONS = (
    "Where a result suggests `!plugin command name=value`, use the tool plugin__command."
)


async def serve_stdio(workspace: Workspace) -> None:
    server = _Handlers(workspace).server()
    await workspace.relay()  # A faulty manifest is reported at the start.
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def serve_request(workspace: Workspace, scope: Scope, receive: Receive, send: Send) -> None:
    """With nothing kept between requests, it needs no lifespan and works wherever it is mounted."""
    manager = StreamableHTTPSessionManager(
        _Handlers(workspace).server(),
        stateless=True,
        json_response=True,
        max_request_body_size=workspace.config.limits.reply_bytes,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


@dataclass(frozen=True)
class _Handlers:
    workspace: Workspace

    def server(self) -> Server[Any]:
        return Server(
            "relay",
            version=distribution()[1],
            instructions=_INSTRUCTIONS,
            # Or each call would list every tool, to look for header parameters that none has.
            get_tool_input_schema=lambda _: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_read_resource=self._read_resource,
        )

    async def _relay(self) -> Relay:
        """Without the assistants, which need a conversation to pause in."""
        plugins = await self.workspace.plugins.current()
        return await self.workspace.relay(one.name for one in plugins.assistants)

    async def _list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        relay = await self._relay()
        return types.ListToolsResult(
            tools=[_tool(tool) for tool in relay.engine.tools(relay.limits.prompt_budget)]
        )

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            return await self._call(context, params)
        except (RemovedError, UnavailableError) as error:
            return _error(f"The call broke off. {error} {UNKNOWN_ADVICE}")

    async def _call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        relay, tickets = await self._relay(), self.workspace.tickets
        call, calls = (
            relay.tool_call(params.name, params.arguments),
            self.workspace.ticketed(relay),
        )
        if params.request_state:
            if not (ticket := await tickets.redeem(params.request_state)):
                return _error("That approval was used already, or has expired. Nothing was sent.")
            accepted = (
                getattr((params.input_responses or {}).get("approval"), "action", None) == "accept"
            )
            return _result(await calls.confirmed(call, ticket)) if accepted else _error(DECLINED)

        result, ticket = await calls.first(call)
        if not ticket or not result.request:
            return _result(result)
        session, question = context.session, _question(result.request)
        capabilities = session.client_capabilities
        can_ask = capabilities is not None and capabilities.elicitation is not None
        modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        # A client confirms writes, but it cannot know that a read would pass private data on.
        is_write = result.request.effect != "read"
        has_assets = SCHEME in str(call)  # Even within the `call` of `commands all`.
        if self.workspace.config.client_confirms and (is_write or not (can_ask or has_assets)):
            return _result(await calls.confirmed(call, ticket))
        if can_ask and modern:
            form = types.ElicitRequestFormParams(message=question, requested_schema=_CONFIRMATION)
            requests: Any = {"approval": types.ElicitRequest(params=form)}
            return types.InputRequiredResult(
                input_requests=requests, request_state=await tickets.issue(ticket)
            )
        if can_ask and session.can_send_request:
            answer = await session.elicit_form(question, _CONFIRMATION, context.request_id)
            accepted = answer.action == "accept"
            return _result(await calls.confirmed(call, ticket)) if accepted else _error(DECLINED)
        return _error(_CANNOT_ASK)

    async def _list_resources(self, _: Context, __: object) -> types.ListResourcesResult:
        labels = await self.workspace.assets.newest(self.workspace.user)
        return types.ListResourcesResult(
            resources=[types.Resource(**_about(label)) for label in labels]
        )

    async def _read_resource(
        self, _: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if not (asset := await self.workspace.assets.get(self.workspace.user, id_of(params.uri))):
            raise MCPError(types.INVALID_PARAMS, "There is no such asset; it may have expired.")
        about: dict[str, Any] = {"uri": asset.handle, "mime_type": asset.content_type}
        if (text := as_text(asset.data)) is not None:
            return types.ReadResourceResult(
                contents=[types.TextResourceContents(text=text, **about)]
            )
        blob = base64.b64encode(asset.data).decode()
        return types.ReadResourceResult(contents=[types.BlobResourceContents(blob=blob, **about)])


def _tool(tool: Tool) -> types.Tool:
    runs_others = tool.name in ("commands__each", "commands__all")
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "read",
        destructive_hint=tool.effect == "destructive",
        open_world_hint=runs_others or not tool.manifest or backend_class(tool.manifest).is_outside,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


def _question(request: Request) -> str:
    concern = request.question.concern if request.question else None
    head = f"Send this request? {caution(request.effect, concern)}".strip()
    return f"{head}\n\n{request}"


def _about(label: Label) -> dict[str, Any]:
    return {
        "uri": SCHEME + label.id,
        "name": label.name,
        "mime_type": label.content_type,
        "size": label.size,
    }


def _result(result: Result) -> types.CallToolResult:
    links = [types.ResourceLink(**_about(asset.label)) for asset in result.assets]
    content: list[types.ContentBlock] = [types.TextContent(text=result.text), *links]
    return types.CallToolResult(content=content, is_error=result.status != "ok")


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
