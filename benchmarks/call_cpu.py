"""CPU time for one call to a loopback JSON API, 50 at a time: Relay, utcp and fastmcp.

The API runs in another process, so only the caller's work is counted. Relay's share includes
parsing the line, validating it and rendering the reply; a peer is handed a dict and returns one.
"""

import asyncio
import logging
import multiprocessing
import socket
import statistics
import time
from collections.abc import Awaitable, Callable

import httpx2
from aiohttp import web
from fastmcp import FastMCP
from utcp.utcp_client import UtcpClient

from relay import Relay

AT_ONCE, BATCHES, ROUNDS = 50, 10, 9
ITEMS = [{"id": n, "title": f"Note {n}", "done": n % 2 == 0} for n in range(5)]


def serve(listener: socket.socket, url: str) -> None:
    inputs = {"query": {"type": "string"}, "limit": {"type": "integer", "maximum": 50}}
    tool = {
        "name": "search",
        "inputs": {"type": "object", "properties": inputs},
        "tool_call_template": {"call_template_type": "http", "url": f"{url}/notes"},
    }

    async def manual(_: web.Request) -> web.Response:
        versions = {"utcp_version": "1.0.0", "manual_version": "1.0.0"}
        return web.json_response({**versions, "tools": [tool]})

    async def notes(request: web.Request) -> web.Response:
        assert dict(request.query) == {"query": "tea", "limit": "5"}
        return web.json_response(ITEMS)

    app = web.Application()
    app.add_routes([web.get("/utcp", manual), web.get("/notes", notes)])
    web.run_app(app, sock=listener, print=None)


async def microseconds(call: Callable[[], Awaitable[None]]) -> float:
    began = time.process_time()
    for _ in range(BATCHES):
        await asyncio.gather(*(call() for _ in range(AT_ONCE)))
    return (time.process_time() - began) / (BATCHES * AT_ONCE) * 1e6


async def compare(url: str) -> None:
    args = [{"name": "query"}, {"name": "limit", "type": "integer", "max": 50}]
    command = {"name": "search", "method": "GET", "endpoint": "/notes", "args": args}
    template = {"name": "notes", "call_template_type": "http", "url": f"{url}/utcp"}
    peer = await UtcpClient.create(config={"manual_call_templates": [template]})
    parameters = [
        {"name": "query", "in": "query", "schema": {"type": "string"}},
        {"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 50}},
    ]
    operation = {"operationId": "search", "parameters": parameters, "responses": {}}
    description = {
        "openapi": "3.0.0",
        "info": {"title": "", "version": ""},
        "paths": {"/notes": {"get": operation}},
    }
    server = FastMCP.from_openapi(description, httpx2.AsyncClient(base_url=url))
    async with Relay.load({"name": "notes", "apiURL": url, "commands": [command]}) as relay:

        async def ours() -> None:
            assert "Note 4" in (await relay.execute('!notes search query="tea" limit=5')).text

        async def theirs() -> None:
            assert await peer.call_tool("notes.search", {"query": "tea", "limit": 5}) == ITEMS

        async def mcp() -> None:
            assert "Note 4" in str(await server.call_tool("search", {"query": "tea", "limit": 5}))

        # The first round only warms up. They take turns, so that drift touches all.
        rounds = [
            [await microseconds(one) for one in (ours, theirs, mcp)] for _ in range(ROUNDS + 1)
        ]
    relay_us, *peers = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    print(f"relay {relay_us:.0f} µs")
    for name, peer_us in zip(("utcp", "fastmcp"), peers, strict=True):
        print(f"{name} {peer_us:.0f} µs, ratio {relay_us / peer_us:.2f}")


def main() -> None:
    logging.disable(logging.WARNING)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = multiprocessing.Process(target=serve, args=(listener, url))
    server.start()
    try:
        asyncio.run(compare(url))
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
