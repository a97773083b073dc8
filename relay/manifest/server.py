"""An MCP server as the operator's own file names it. No manifest can hold one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

STDIO = "stdio://"


@dataclass(frozen=True, kw_only=True, eq=False)
class ServerEntry:
    """It has a `command` or a `url`. All variables are filled in, so any value may be secret."""

    identity: str
    """A digest of the entry as it was written, and of where its file is."""
    written: str = field(repr=False)
    """What it runs or connects to, for the operator. Its variables are not filled in."""
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    needs_trust: bool = True
    """It starts a program, or sends a variable of the operator's."""
    problem: str | None = None
    """Why it cannot be used."""


def listed_servers(document: Any) -> dict[tuple[str, ...], Any] | None:
    """Each server's entry, by the keys that lead to it. None if the document is no such list."""
    lists = {}
    for keys in (("mcpServers",), ("servers",), ("mcp", "servers")):
        node = document
        for key in keys:
            node = node.get(key) if isinstance(node, dict) else None
        if isinstance(node, dict):
            lists[keys] = node
    if not lists:
        return None
    return {(*keys, name): one for keys, entries in lists.items() for name, one in entries.items()}
