"""The command that accepts an MCP server's tools."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.mcp.trust import ask_for_trust
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.names import suggestion
from relay.text import listed

if TYPE_CHECKING:
    from relay.backends.mcp.tools import ToolChange
    from relay.service.installation import Installation

app = typer.Typer()


@app.command()
@with_installation("plugins", "allow_hosts")
async def accept(
    installation: "Installation",
    name: Annotated[str, Argument(help="The MCP server's plugin.")],
    tools: Annotated[
        list[str] | None, Option("--tool", help="Accept only this tool's change. Repeats.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept without being asked.")] = False,
) -> None:
    """Review how an MCP server's tools have changed, and accept that."""
    await ask_for_trust(installation.config, name, agreed=yes)
    reviewer = installation.owner.tool_reviewer
    review = await reviewer.review(name)
    plugin = (await installation.owner.plugins.current()).get(name)
    # A manifest that was imported before the sign-in has no commands, so none was dropped.
    is_edited = bool(plugin.path and not plugin.server and plugin.manifest.commands)
    changes = _chosen(review.changes, tools or [], is_edited)
    if not changes:
        terminal.note(f"{name} has no changes to accept.")
        return
    for change in changes:
        terminal.out(f"{change.tool}: {change.kind}")
        for mark, text in (("-", change.before), ("+", change.after)):
            for line in text.splitlines():
                terminal.out(f"  {mark} {line}")
    if not yes and not await terminal.agree(f"Accept {len(changes)} change(s)? [y/N] "):
        raise typer.Exit(1)
    await reviewer.accept(name, review.digest, [one.tool for one in changes])
    terminal.note("Accepted.")


def _chosen(changes: list["ToolChange"], tools: list[str], is_edited: bool) -> list["ToolChange"]:
    """A manifest's author may have dropped a tool on purpose, so it is added only by name."""
    names = [one.tool for one in changes]
    for tool in tools:
        if tool not in names:
            raise RelayError(f"`{tool}` is not among the changed tools; {suggestion(tool, names)}")
    if tools:
        return [one for one in changes if one.tool in tools]
    left_out = [one.tool for one in changes if is_edited and one.kind == "new"]
    if left_out:
        terminal.note(f"The manifest leaves out {listed(left_out)}; add one with --tool NAME.")
    return [one for one in changes if one.tool not in left_out]
