"""Says what went wrong with an MCP server, and whether it may have acted on a call."""

import asyncio
from dataclasses import dataclass

import mcp_types as types
from mcp.shared.exceptions import MCPError, SessionNotFoundError

from relay.backends.mcp.errors import ServerError, SessionLostError
from relay.backends.mcp.guarded_http import Delivery
from relay.backends.mcp.transports import ErrorOutput
from relay.net.masking import Mask
from relay.net.reply import status_line
from relay.text import clipped, one_line

_QUOTED_CHARS = 600
# A fault in the server, and what the SDK makes of a reply that it cannot read.
_UNCLEAR_CODES = (types.INTERNAL_ERROR, types.INVALID_REQUEST)


@dataclass(frozen=True)
class Failures:
    name: str
    mask: Mask
    output: ErrorOutput

    async def explained(self, error: BaseException, delivery: Delivery) -> ServerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        status, said = delivery.status or 0, clipped(one_line(self.mask(str(error))), 1000)
        head, is_call = f"The MCP server {self.name}", delivery.is_call
        if delivery.is_accepted:
            # What failed came after the call: a try to resume its stream, or an answer to it.
            status = 0
        elif delivery.denial:
            return ServerError(self.mask(delivery.denial), status=status or 401)
        elif isinstance(error, SessionNotFoundError):
            return SessionLostError(f"{head} has forgotten its session.")
        if status >= 300:
            # The SDK's words for a refusal without a message of the server's own say nothing.
            has_message = isinstance(error, MCPError) and error.code != types.INTERNAL_ERROR
            text = f"{head} answered {status_line(status)}" + (f": {said}" if has_message else ".")
            if status < 400:
                text = f"{head} answered {status_line(status)}. {self._redirect(delivery)}"
            # As for any HTTP write: 302 leaves open whether it was done, and 303 says that it was.
            may_have_acted = status >= 500 or status in (302, 303)
            return ServerError(text, is_in_doubt=is_call and may_have_acted, status=status)
        if delivery.problem:
            text = f"{head} failed. {delivery.problem}"
        elif isinstance(error, OSError):
            text = f"{head} could not be started: {self.mask(_cause(error))}."
        elif is_lost(error) or isinstance(error, SessionNotFoundError):
            text = await self._told("ended, or closed the connection.")
        elif isinstance(error, MCPError) and error.code != types.PARSE_ERROR:
            text = f"{head} answered with an error: {said}"
            return ServerError(text, is_in_doubt=is_call and error.code in _UNCLEAR_CODES)
        else:
            text = await self._told("did not answer as an MCP server does.")
        return ServerError(text, is_in_doubt=is_call and delivery.is_sent)

    async def too_slow(self, seconds: float) -> str:
        return await self._told(f"did not answer within {seconds:g} s (limit `timeout`).")

    def _redirect(self, delivery: Delivery) -> str:
        where = clipped(one_line(self.mask(delivery.location)), 200) or "no address"
        return f"It redirects to {where}, which Relay does not follow. Correct its address."

    async def _told(self, what: str) -> str:
        output = self.mask(await asyncio.to_thread(self.output.text)).strip()[-_QUOTED_CHARS:]
        quote = f" Its error output ends:\n{output}\n" if output else ""
        return f"The MCP server {self.name} {what}{quote}".rstrip()


def is_lost(error: BaseException) -> bool:
    return isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED


def _cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return f"`{error.filename}` was not found. Install it, or give its whole path"
    return f"`{error.filename}`: {error.strerror}"
