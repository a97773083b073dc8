"""Which fields belong to HTTP commands, and which to an MCP server's tools."""

from collections.abc import Iterator

from relay.manifest.model import CALL, Argument, Command, Manifest
from relay.manifest.source import Finding

_OF_HTTP_COMMANDS = ("endpoint", "api_url", "body", "template", "pagination", "poll")
_OF_HTTP_ARGUMENTS = ("place", "style", "explode", "slashes")


def mcp_findings(manifest: Manifest) -> Iterator[Finding]:
    if manifest.mcp and (manifest.service or manifest.assistant):
        yield ("mcp",), "`mcp` needs the server's http:// or https:// address, and no `assistant`."
    for index, command in enumerate(manifest.commands):
        at = ("commands", index)
        if not manifest.mcp:
            for key in _given(command, ("tool", "pin")):
                yield (*at, key), f'`{key}` is for an MCP server; add "mcp": "http", or remove it.'
            continue
        if command.steps:
            continue  # It is no tool, and the checks of steps refuse the same fields.
        if command.method != CALL:
            yield (*at, "method"), "An MCP tool has no `method`; its `effect` says what it does."
        for key in _given(command, _OF_HTTP_COMMANDS):
            yield (*at, key), f"An MCP tool has no `{key}`; remove it."
        for position, argument in enumerate(command.args):
            for key in _given(argument, _OF_HTTP_ARGUMENTS):
                yield (*at, "args", position, key), f"A tool's argument has no `{key}`; remove it."


def _given(node: Command | Argument, names: tuple[str, ...]) -> list[str]:
    fields = type(node).model_fields
    return [fields[name].alias or name for name in names if name in node.model_fields_set]
