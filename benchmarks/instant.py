"""A model and an API that answer at once, in a process of their own."""

import asyncio
import json
import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import web

WORDS = [f"w{n} " for n in range(50)]
ANSWER = "".join(WORDS).strip()


def plugin(url: str) -> dict[str, Any]:
    command = {"name": "search", "method": "GET", "endpoint": "/notes", "args": [{"name": "query"}]}
    command["examples"] = [{"ask": "Find milk", "call": '!notes search query="milk"'}]
    return {"name": "notes", "apiURL": url, "commands": [command]}


@contextmanager
def serving(pause: float = 0) -> Iterator[str]:
    """Yields its address. Each reply has 50 chunks; the first of a turn ends in a call."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    process = multiprocessing.Process(target=_serve, args=(listener, pause))
    process.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        process.kill()


def _serve(listener: socket.socket, pause: float) -> None:
    async def notes(_: web.Request) -> web.Response:
        return web.json_response([{"id": n, "title": f"Note {n}"} for n in range(5)])

    async def complete(request: web.Request) -> web.StreamResponse:
        body = await request.json()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        deltas: list[Any] = [{"content": word} for word in WORDS]
        if "Find tea" in (last := str(body["messages"][-1]["content"])) and "Note 4" not in last:
            function = {"name": "search", "arguments": '{"query": "tea"}'}
            native = {
                "tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]
            }
            deltas[-1] = native if "tools" in body else {"content": '\n!notes search query="tea"'}
        head = {"id": "x", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        for delta, end in [*((delta, None) for delta in deltas), ({}, "stop")]:
            event = {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": end}]}
            await response.write(f"data: {json.dumps(event)}\n\n".encode())
            if pause:
                await asyncio.sleep(pause)
        await response.write(b"data: [DONE]\n\n")
        return response

    app = web.Application(client_max_size=10**8)
    app.add_routes([web.get("/notes", notes), web.post("/chat/completions", complete)])
    web.run_app(app, sock=listener, print=None, backlog=2048)
