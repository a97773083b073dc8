"""Runs a call as a tool of an MCP server."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from relay.backends.backend import Backend, Plan
from relay.backends.http.reply_reader import ReplyReader
from relay.backends.http.request_builder import json_body
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.results import output_of
from relay.calls.form import Form
from relay.calls.request import Request
from relay.calls.result import UNKNOWN_ADVICE
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import CALL
from relay.manifest.plugin import Plugin
from relay.numbers import rounded_by_floats
from relay.replies.output import Output
from relay.text import compact_json
from relay.wording import worded
from relay.workers import in_thread_of

_QUICK_CHARS = 50_000


class McpBackend(Backend):
    def plan(self, plugin: Plugin, entry: CatalogEntry, values: Mapping[str, Any]) -> Request:
        command = entry.command
        return Request(
            plugin=entry.plugin,
            command=entry.name,
            effect=command.effect,
            method=CALL,
            url=f"{plugin.base_url(command)}#{command.tool_name}",
            headers={},
            body=compact_json(json_body(command, values)).encode(),
        )

    async def check(self, plan: Plan) -> str | None:
        plugin, command, resources = plan.plugin, plan.entry.command, self.resources
        auth = plugin.manifest.auth
        if auth and auth.type != "oauth2" and (no_secret := plugin.required_secret(command)):
            return no_secret
        if number := rounded_by_floats(plan.values):
            return f"Not sent: {number} has more digits than Relay can send to an MCP server."
        # The tools that a connection remembers may be older than those that were accepted.
        for fresh in (False, True):
            try:
                offer = await resources.servers.offer(
                    plugin, plan.caller.user, resources.network, fresh=fresh
                )
            except ServerError as error:
                return resources.mask(str(error))
            tool = offer.tools.get(command.tool_name)
            if tool and tool.fits(command):
                return None
        what = "has changed" if tool else "has removed"
        way = worded(terminal=f"with `relay accept {plugin.name}`, or ", page="")
        return (
            f"Not sent: the MCP server {plugin.name} {what} the tool {command.tool_name} since it "
            f"was accepted. The user can review that {way}on the web chat's Plugins page."
        )

    async def run(self, plan: Plan) -> Output:
        resources = self.resources
        try:
            ended = await resources.servers.run(plan, resources.network)
        except ServerError as error:
            if error.is_in_doubt and plan.request.effect != "read":
                return Output("unknown", str(error), notes=[UNKNOWN_ADVICE])
            return Output("failed", str(error))
        if isinstance(ended, Form):
            form = ended.masked(resources.mask)
            return Output("pending", form.message, form=form)
        reader = ReplyReader(plan, resources.mask)
        if ended.size < _QUICK_CHARS:
            output = output_of(ended.result, reader)
        else:
            output = await in_thread_of(plan.caller.user, output_of, ended.result, reader)
        return replace(output, notes=[*output.notes, *ended.notes])
