"""The plugins as an MCP server."""

import base64
from dataclasses import dataclass, replace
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
from relay.calls.call import Call
from relay.calls.form import Answer, AnswerError, Form
from relay.calls.request import Request
from relay.calls.result import DECLINED, UNKNOWN_ADVICE, Result
from relay.errors import UnavailableError
from relay.extras import distribution
from relay.manifest.catalog import CatalogEntry
from relay.prompt.tools import Tool
from relay.relay import Relay
from relay.service.ticketed_calls import Step, TicketedCalls
from relay.service.workspace import Workspace
from relay.store.db.guard import RemovedError
from relay.store.tickets import Ticket
from relay.text import clipped

Context = ServerRequestContext[Any, Any]

# Nothing to fill in: to accept the form is to approve.
_CONFIRMATION: dict[str, Any] = {"type": "object", "properties": {}}
_ASKED = "approval"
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
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
        )

    async def _relay(self) -> Relay:
        """Without the assistants, which need a conversation to pause in."""
        plugins = await self.workspace.plugins.current()
        return await self.workspace.relay(one.name for one in plugins.assistants)

    async def _list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        relay = await self._relay()
        tools = relay.engine.tools(relay.limits.prompt_budget)
        return types.ListToolsResult(
            tools=[_tool(tool, relay.engine.tool_set.named(tool.name)) for tool in tools]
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
        relay, session = await self._relay(), context.session
        if not relay.engine.tool_set.has(params.name):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {clipped(params.name)}")
        call = relay.tool_call(params.name, params.arguments)
        capabilities = session.client_capabilities
        has_forms = capabilities is not None and capabilities.elicitation is not None
        modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        can_ask = has_forms and (modern or session.can_send_request)
        calls = self.workspace.ticketed(relay, takes_questions=can_ask)
        if not params.request_state:
            result, ticket = await calls.first(call)
        elif redeemed := await calls.redeem(params.request_state):
            reply = (params.input_responses or {}).get(_ASKED)
            result, ticket = await _replied(calls, call, *redeemed, reply)
        else:
            return _error("That approval was used already, or has expired. Nothing was sent.")

        while ticket and (request := result.request):
            form = result.form
            # A client confirms writes, but it cannot know that a read would pass private data on.
            is_write, has_assets = request.effect != "read", SCHEME in str(call)
            is_its_own = is_write or not (has_forms or has_assets)
            if self.workspace.config.client_confirms and is_its_own and not form:
                result, ticket = await calls.confirmed(call, ticket)
                continue
            if not can_ask:
                return _error(_CANNOT_ASK)
            question = f"{call.plugin} asks: {form.message}" if form else _question(request)
            schema = form.schema if form else _CONFIRMATION
            if modern:
                asked = types.ElicitRequestFormParams(message=question, requested_schema=schema)
                requests: Any = {_ASKED: types.ElicitRequest(params=asked)}
                state = await calls.issue(ticket, form)
                return types.InputRequiredResult(input_requests=requests, request_state=state)
            reply = await session.elicit_form(question, schema, context.request_id)
            result, ticket = await _replied(calls, call, ticket, form, reply)
        return _result(result)

    async def _list_templates(self, _: Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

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


async def _replied(
    calls: TicketedCalls, call: Call, ticket: Ticket, form: Form | None, reply: object
) -> Step:
    """Goes on after the client has replied to an approval, or to a server's `form`."""
    if not isinstance(reply, types.ElicitResult):
        reply = types.ElicitResult(action="cancel")
    if not form and reply.action == "accept":
        return await calls.confirmed(call, ticket)
    if not form:
        return Result(call, "denied", DECLINED), None
    try:
        values = form.completed(reply.content or {}) if reply.action == "accept" else {}
    except AnswerError as error:
        result, later = await calls.answered(call, ticket, Answer(form, "cancel"))
        return replace(result, text=f"{result.text}\nThe answer was not sent: {error}"), later
    return await calls.answered(call, ticket, Answer(form, reply.action, values))


def _is_destructive(tool: Tool, entry: CatalogEntry | None) -> bool | None:
    """False promises that it only adds. A POST may also merge or replace, unless it creates."""
    if tool.effect != "write" or not entry:
        return tool.effect != "read"
    successes = {example.status for example in entry.command.examples if example.status < 300}
    return False if entry.command.method == "POST" and successes == {201} else None


def _tool(tool: Tool, entry: CatalogEntry | None) -> types.Tool:
    runs_others = tool.name in ("commands__each", "commands__all")
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "read",
        destructive_hint=_is_destructive(tool, entry),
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
