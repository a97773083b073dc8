"""One user's open connection to one MCP server. Once it has closed, another takes its place."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context, ContextVar
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from relay.backends.mcp.errors import ServerError, SessionLostError, SlowServerError
from relay.backends.mcp.guarded_http import DELIVERY, Delivery, GuardedHttp
from relay.backends.mcp.questions import OpenCalls
from relay.backends.mcp.tools import Offer, ServerTool, effect_of
from relay.backends.mcp.transports import ErrorOutput, Way, ways_to
from relay.extras import distribution
from relay.net.masking import Mask
from relay.net.reply import status_line
from relay.text import clipped, one_line

_IDLE_SECONDS = 1800
# Many servers never announce a change of their tools.
_FRESH_SECONDS = 30
_MOST_TOOLS = 2000
_QUOTED_CHARS = 600
_OTHER_TRANSPORT = (400, 404, 405)
_IS_OURS = ContextVar("is_ours", default=False)

# The SDK logs a traceback, with the server's own text, for each line of noise.
for _name in ("stdio", "sse", "streamable_http", "client", "subscriptions"):
    logging.getLogger(f"mcp.client.{_name}").addFilter(lambda _: not _IS_OURS.get())
for _name in ("client", "mcp.shared.jsonrpc_dispatcher"):
    logging.getLogger(_name).addFilter(lambda _: not _IS_OURS.get())


class Connection:
    def __init__(
        self, http: GuardedHttp, auth: httpx2.Auth | None, on_offer: Callable[[Offer], None]
    ) -> None:
        self.calls, self.is_closed = OpenCalls(), False
        self._name, self._limits, self._mask = http.plugin.name, http.limits, Mask([http.plugin])
        self._errors, self._on_offer = ErrorOutput(), on_offer
        self._ways = ways_to(http, self._errors, auth)
        self._opened = asyncio.get_running_loop().create_future()
        self._ending, self._listing = asyncio.Event(), asyncio.Lock()
        self._offer: Offer | None = None
        self._listed = self._used = time.monotonic()
        # The SDK must be entered and left in one task, which outlives the call that needed it.
        self._task = asyncio.create_task(self._keep_open(), context=Context())

    async def offer(self, seconds: float, *, fresh: bool = False) -> Offer:
        self._used = time.monotonic()
        if self._offer and not fresh and self._used - self._listed < _FRESH_SECONDS:
            return self._offer
        delivery, began = Delivery(), self._used
        try:
            async with asyncio.timeout(seconds), self._listing:
                client, way = await self._ready()
                if not self._offer or self._listed < began:
                    with _reporting(delivery):
                        self._offer = await self._list(client, way)
                    self._listed = time.monotonic()
                    self._on_offer(self._offer)
                return self._offer
        except TimeoutError:
            slow = f"did not answer within {seconds:g} s (limit `timeout`)."
            raise SlowServerError(await self._told(slow)) from None
        except ServerError:
            raise
        except Exception as error:
            raise await self._failure(error, delivery, is_call=False) from None

    async def call(
        self, tool: str, arguments: dict[str, Any], state: str | None, answers: Any
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Sent once, whatever becomes of it."""
        client, way = await self._ready()
        delivery = Delivery(is_sent=way.transport == "stdio")
        try:
            with _reporting(delivery):
                return await client.session.call_tool(
                    tool,
                    arguments,
                    request_state=state,
                    input_responses=answers,
                    allow_input_required=True,
                )
        except Exception as error:
            raise await self._failure(error, delivery, is_call=True) from None
        finally:
            self._used = time.monotonic()

    async def timed_out(self, seconds: float) -> ServerError:
        text = await self._told(f"did not answer within {seconds:g} s (limit `timeout`).")
        return ServerError(text, is_in_doubt=True)

    @property
    def has_listed(self) -> bool:
        return self._offer is not None

    def close(self, *, at_once: bool = False) -> None:
        if at_once:
            self.calls.cancel(every=True)
        if not self.is_closed and not self._opened.done():
            self._task.cancel()
        self.is_closed = True
        self._ending.set()

    async def ended(self) -> None:
        await asyncio.wait([self._task])

    async def _ready(self) -> tuple[Client, Way]:
        opened: tuple[Client, Way] | ServerError = await asyncio.shield(self._opened)
        if isinstance(opened, ServerError):
            raise opened
        return opened

    async def _keep_open(self) -> None:
        _IS_OURS.set(True)
        failures: list[ServerError] = []
        try:
            for way in self._ways:
                delivery = Delivery()
                DELIVERY.set(delivery)
                try:
                    return await self._serve(way)
                except Exception as error:
                    if self._opened.done():
                        return None
                    failures.append(await self._explained(error, delivery, is_call=False))
                    if way.transport == "http" and delivery.status not in _OTHER_TRANSPORT:
                        break
        finally:
            self.is_closed = True
            self.calls.cancel()
            if not self._opened.done():
                stopped = ServerError(f"The MCP server {self._name} was stopped.")
                # A server with only the older transport asks for a sign-in at the second try.
                asking = [one for one in failures if one.status in (401, 403)]
                self._opened.set_result([*asking, *failures, stopped][0])

    async def _serve(self, way: Way) -> None:
        client = Client(
            self._watched(way),
            mode=way.mode,
            client_info=types.Implementation(name="relay", version=distribution()[1]),
            elicitation_callback=self.calls.elicit,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            message_handler=self._hear,
            validate_tool_results=False,
            cache=None,
        )
        async with client, anyio.create_task_group() as group:
            self._opened.set_result((client, way))
            group.start_soon(self._listen, client)
            while not self._ending.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), _IDLE_SECONDS / 10)
                if not self.calls and time.monotonic() - self._used > _IDLE_SECONDS:
                    self.close()
            await self.calls.settled()
            group.cancel_scope.cancel()

    @asynccontextmanager
    async def _watched(self, way: Way) -> AsyncIterator[Any]:
        """A server that ends between calls is noticed, so that no write is sent into the void."""

        def ended() -> None:
            if self._opened.done():
                self.close()

        async with way.open() as (reading, writing):
            yield _WatchedStream(reading, ended), writing

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._listed = -_FRESH_SECONDS

    async def _listen(self, client: Client) -> None:
        tools = client.server_capabilities.tools
        if client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
            with suppress(Exception):  # The tools are listed again from time to time in any case.
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._listed = -_FRESH_SECONDS

    async def _list(self, client: Client, way: Way) -> Offer:
        tools: dict[str, ServerTool] = {}
        cursor = None
        for _ in range(_MOST_TOOLS if client.server_capabilities.tools is not None else 0):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: self._tool(tool) for tool in page.tools}
            if len(tools) > _MOST_TOOLS:
                raise ServerError(f"The MCP server {self._name} has over {_MOST_TOOLS:,} tools.")
            if not (cursor := page.next_cursor):
                break
        name = client.server_info.name if client.server_info else ""
        instructions = self._mask(client.instructions or "")
        return Offer(name, instructions, tools, "sse" if way.transport == "sse" else "http")

    def _tool(self, tool: types.Tool) -> ServerTool:
        hints = tool.annotations or types.ToolAnnotations()
        effect = effect_of(hints.read_only_hint, hints.destructive_hint)
        about = self._mask(tool.description or tool.title or "")
        return ServerTool(tool.name, about, _masked(tool.input_schema, self._mask), effect)

    async def _failure(self, error: Exception, delivery: Delivery, *, is_call: bool) -> ServerError:
        is_lost = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
        if is_lost or delivery.problem or (delivery.status or 0) >= 400:
            self.close()
        return await self._explained(error, delivery, is_call=is_call)

    async def _explained(
        self, error: BaseException, delivery: Delivery, *, is_call: bool
    ) -> ServerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        status, said = delivery.status or 0, clipped(one_line(self._mask(str(error))), 1000)
        head = f"The MCP server {self._name}"
        if isinstance(error, SessionNotFoundError):
            return SessionLostError(f"{head} has forgotten its session.")
        if status >= 400:
            # The SDK's words for a refusal without a message of the server's own say nothing.
            has_message = isinstance(error, MCPError) and error.code != types.INTERNAL_ERROR
            text = f"{head} answered {status_line(status)}" + (f": {said}" if has_message else ".")
            return ServerError(text, is_in_doubt=is_call and status >= 500, status=status)
        if delivery.problem:
            text = f"{head} failed. {delivery.problem}"
        elif isinstance(error, OSError):
            text = f"{head} could not be started: {self._mask(_cause(error))}."
        elif isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED:
            text = await self._told("ended, or closed the connection.")
        elif isinstance(error, MCPError) and error.code != types.PARSE_ERROR:
            return ServerError(f"{head} answered with an error: {said}")
        else:
            text = await self._told("did not answer as an MCP server does.")
        return ServerError(text, is_in_doubt=is_call and delivery.is_sent)

    async def _told(self, what: str) -> str:
        output = self._mask(await asyncio.to_thread(self._errors.text)).strip()[-_QUOTED_CHARS:]
        quote = f" Its error output ends:\n{output}\n" if output else ""
        return f"The MCP server {self._name} {what}{quote}".rstrip()


@contextmanager
def _reporting(delivery: Delivery) -> Iterator[None]:
    """Requests that are sent within it report to `delivery`."""
    reporting, ours = DELIVERY.set(delivery), _IS_OURS.set(True)
    try:
        yield
    finally:
        DELIVERY.reset(reporting)
        _IS_OURS.reset(ours)


class _WatchedStream:
    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream, self._on_end = stream, on_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aenter__(self) -> None:
        await self._stream.__aenter__()

    async def __aexit__(self, *error: object) -> None:
        self._on_end()
        await self._stream.__aexit__(*error)


def _cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return f"`{error.filename}` was not found. Install it, or give its whole path"
    return f"`{error.filename}`: {error.strerror}"


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
