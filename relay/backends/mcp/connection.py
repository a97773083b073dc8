"""One user's open connection to one MCP server. Once it has closed, another takes its place."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from typing import Any

import anyio
import mcp_types as types
from mcp import Client
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from relay.backends.mcp.errors import ServerError, SlowServerError
from relay.backends.mcp.failures import Failures, is_lost
from relay.backends.mcp.guarded_http import Delivery, GuardedHttp, reporting
from relay.backends.mcp.listing import offer_of
from relay.backends.mcp.questions import OpenCalls
from relay.backends.mcp.sign_in.bearer import Bearer
from relay.backends.mcp.tools import Offer
from relay.backends.mcp.transports import ErrorOutput, Way, watched, ways_to
from relay.extras import distribution
from relay.net.masking import Mask

_IDLE_SECONDS = 1800
# Many servers never announce a change of their tools.
_FRESH_SECONDS = 30
_OTHER_TRANSPORT = (400, 404, 405)


class Connection:
    def __init__(self, http: GuardedHttp, on_offer: Callable[[Offer], None]) -> None:
        self.calls, self.is_closed, self.mask = OpenCalls(), False, Mask([http.plugin])
        self._name, self._on_offer, output = http.plugin.name, on_offer, ErrorOutput()
        self._failures = Failures(self._name, self.mask, output)
        auth = Bearer(http, self.mask) if http.plugin.uses_oauth else None
        self._ways = ways_to(http, output, auth)
        self._opened = asyncio.get_running_loop().create_future()
        self._ending, self._listing = asyncio.Event(), asyncio.Lock()
        self._offer: Offer | None = None
        self._event_stream = Delivery()
        """Of the older transport, where all answers come by one stream."""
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
                    with reporting(delivery):
                        self._offer = await offer_of(client, way, self._name, self.mask)
                    self._listed = time.monotonic()
                    self._on_offer(self._offer)
                return self._offer
        except TimeoutError:
            # A program may only be slow to start, but a request that hangs is best sent anew.
            if self._ways[0].transport != "stdio":
                self.close()
            raise SlowServerError(await self._failures.too_slow(seconds)) from None
        except ServerError:
            raise
        except Exception as error:
            raise await self._failure(error, delivery) from None

    async def call(
        self, tool: str, arguments: dict[str, Any], state: str | None, answers: Any
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Sent once, whatever becomes of it."""
        client, way = await self._ready()
        delivery = Delivery(is_sent=way.transport == "stdio", is_call=True)
        try:
            with reporting(delivery):
                return await client.session.call_tool(
                    tool,
                    arguments,
                    request_state=state,
                    input_responses=answers,
                    allow_input_required=True,
                )
        except Exception as error:
            raise await self._failure(error, delivery) from None
        finally:
            self._used = time.monotonic()

    async def timed_out(self, seconds: float) -> ServerError:
        return ServerError(await self._failures.too_slow(seconds), is_in_doubt=True)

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
        failures: list[ServerError] = []
        try:
            for way in self._ways:
                delivery = self._event_stream if way.transport == "sse" else Delivery()
                try:
                    with reporting(delivery):
                        return await self._serve(way)
                except Exception as error:
                    if self._opened.done():
                        return None
                    failures.append(await self._failures.explained(error, delivery))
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
            watched(way, self._notice_end),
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

    def _notice_end(self) -> None:
        """A server that ends between calls is noticed, so that no write is sent into the void."""
        if self._opened.done():
            self.close()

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

    async def _failure(self, error: Exception, delivery: Delivery) -> ServerError:
        delivery.problem = delivery.problem or self._event_stream.problem
        if is_lost(error) or delivery.problem or delivery.denial or (delivery.status or 0) >= 300:
            self.close()
        return await self._failures.explained(error, delivery)
