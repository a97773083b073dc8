"""Relay as a client of other people's MCP servers: tokens to list the tools, and CPU for a call.

Usage: benchmarks/run mcp_servers FOLDER, where `scripts/install-mcp-servers FOLDER` has run.

Each server runs in another process, so only the client's work is counted. Relay's share includes
parsing the line, validating it and rendering the result; the SDK is handed a dict.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TextIO

import uvicorn
from counting import count
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server import MCPServer
from mcp_types import ElicitResult, ToolAnnotations

from relay import Call, Limits, Relay

CALLS, ROUNDS = 100, 9
WHOLE = Limits(prompt_budget=10**7)
"""So that no tool is left to search."""


def servers_in(folder: Path, work: Path) -> dict[str, dict[str, Any]]:
    node, python = folder / "node_modules/.bin", folder / "py/bin"
    return {
        "everything": {"command": str(node / "mcp-server-everything")},
        "filesystem": {"command": str(node / "mcp-server-filesystem"), "args": [str(work)]},
        "git": {"command": str(python / "mcp-server-git")},
        "memory": {
            "command": str(node / "mcp-server-memory"),
            "env": {"MEMORY_FILE_PATH": str(work / "graph.jsonl")},
        },
        "notion": {"command": str(node / "notion-mcp-server")},
        "time": {"command": str(python / "mcp-server-time")},
    }


def calls_in(work: Path) -> list[Call]:
    """Notion's tools would need its API, so they are only listed."""
    subprocess.run(["git", "init", "--quiet", work], check=True)
    (work / "note.txt").write_text("Buy tea.\n" * 20)
    people = (
        {"type": "entity", "name": f"P{n}", "entityType": "person", "observations": ["Likes tea"]}
        for n in range(5)
    )
    (work / "graph.jsonl").write_text("\n".join(map(json.dumps, people)))
    return [
        Call("everything", "get-sum", {"a": 2, "b": 3}),
        Call("filesystem", "read_text_file", {"path": str(work / "note.txt")}),
        Call("git", "git_status", {"repo_path": str(work)}),
        Call("memory", "search_nodes", {"query": "tea"}),
        Call("time", "get_current_time", {"timezone": "Asia/Tokyo"}),
    ]


def bare_client(entry: dict[str, Any], errors: TextIO, **options: Any) -> Client:
    way = entry.get("url") or stdio_client(StdioServerParameters(**entry), errors)
    return Client(way, **options)


async def listing(name: str, entry: dict[str, Any], errors: TextIO) -> tuple[float, float]:
    """A definition is what a client hands to a model: name, description and input schema."""

    async def decline(*_: object) -> ElicitResult:
        """A server may offer more tools to a client that takes questions, as Relay does."""
        return ElicitResult(action="decline")

    async with Relay.load({"mcpServers": {name: entry}}, limits=WHOLE) as relay:
        prompt = relay.prompt()
    names = [line.split()[1] for line in prompt.splitlines() if line.startswith(f"!{name} ")]
    async with bare_client(entry, errors, elicitation_callback=decline) as client:
        tools = [one for one in (await client.list_tools()).tools if one.name in names]
    assert len(tools) == len(names)
    definitions = [
        {"name": one.name, "description": one.description, "input_schema": one.input_schema}
        for one in tools
    ]
    ours = count(prompt) - count(Relay.load().prompt())
    theirs = count(json.dumps(definitions, separators=(",", ":"), ensure_ascii=False))
    print(f"{name}, {len(tools)} tools: {ours:,} tokens; defined {theirs:,}; {ours / theirs:.2f}")
    return ours, theirs


async def microseconds(call: Callable[[], Awaitable[None]]) -> float:
    began = time.process_time()
    for _ in range(CALLS):
        await call()
    return (time.process_time() - began) / CALLS * 1e6


async def cpu(call: Call, entry: dict[str, Any], errors: TextIO) -> tuple[float, float]:
    line = str(call)
    async with (
        Relay.load({"mcpServers": {call.plugin: entry}}) as relay,
        bare_client(entry, errors) as client,
    ):

        async def ours() -> None:
            assert (await relay.execute(line)).status == "ok"

        async def theirs() -> None:
            assert not (await client.call_tool(call.command, dict(call.arguments))).is_error

        # The first round only warms up. They take turns, so that drift touches both.
        rounds = [[await microseconds(one) for one in (ours, theirs)] for _ in range(ROUNDS + 1)]
    relay_us, sdk_us = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    print(f"{call.command}: {relay_us:.0f} µs; SDK {sdk_us:.0f} µs; {relay_us / sdk_us:.2f}")
    return relay_us, sdk_us


def serve(listener: socket.socket) -> None:
    """Most of the other servers speak only stdio, so HTTP is measured on this one."""
    server = MCPServer("remote", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> str:
        return f"The sum of {a} and {b} is {a + b}."

    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])


def summarize(what: str, pairs: list[tuple[float, float]]) -> None:
    ours, theirs = map(sum, zip(*pairs, strict=True))
    mean = statistics.mean(one / other for one, other in pairs)
    print(f"{what}: {ours / theirs:.2f} in all; {mean:.2f} on average")


async def compare(folder: Path, work: Path, url: str, errors: TextIO) -> None:
    servers = servers_in(folder, work)
    summarize("Tokens", [await listing(name, entry, errors) for name, entry in servers.items()])
    times = [await cpu(call, servers[call.plugin], errors) for call in calls_in(work)]
    summarize("CPU over stdio", times)
    remote = await cpu(Call("remote", "add", {"a": 2, "b": 3}), {"url": url}, errors)
    summarize("CPU over HTTP", [remote])


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    server = multiprocessing.Process(target=serve, args=[listener])
    server.start()
    try:
        with tempfile.TemporaryDirectory() as work, open(os.devnull, "w") as errors:
            asyncio.run(compare(Path(sys.argv[1]).resolve(), Path(work).resolve(), url, errors))
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
