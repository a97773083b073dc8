"""Runs an approved request, and says what came of it."""

from relay.core.calls import UNKNOWN_ADVICE, Request, Status
from relay.core.manifest.model import Command
from relay.core.plugin import Plugin
from relay.core.reply import Reply, describe, status_line
from relay.core.secrets import Mask
from relay.net.client import Client, retry_after
from relay.net.exchange import Deadline, Failure


async def run(
    client: Client, plugin: Plugin, command: Command, request: Request, mask: Mask, timeout: float
) -> tuple[Status, str]:
    reply = await client.send(plugin, request, Deadline.after(command.timeout or timeout))
    if isinstance(reply, Failure):
        return _failed(reply, request)
    text = describe(reply, reply.text and mask(reply.text))
    return ("ok", text) if reply.ok else ("failed", _with_advice(text, reply, plugin))


def _failed(failure: Failure, request: Request) -> tuple[Status, str]:
    status = failure.status
    if request.effect != "read" and status and (status < 300 or status == 303):
        # Calling this a failure would invite the model to write again.
        return "ok", f"Success ({status_line(status)}). {failure.reason}"
    if request.effect != "read" and failure.sent and (status or 0) < 400:
        return "unknown", f"{failure.reason} {UNKNOWN_ADVICE}"
    if status and status >= 400:
        return "failed", f"{status_line(status)}. {failure.reason}"
    return "failed", failure.reason


def _with_advice(text: str, reply: Reply, plugin: Plugin) -> str:
    """Advice goes first, where no cut can reach it."""
    if reply.status in (429, 503) and (wait := retry_after(reply.headers)):
        return f"The API asks for a wait of {wait:.0f} s. {text}"
    if reply.status in (401, 403) and (missing := plugin.missing_secret()):
        return f"{missing} {text}"
    return text
