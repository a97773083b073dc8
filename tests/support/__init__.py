import asyncio
import json
import socket
from pathlib import Path

import httpx
from aiohttp import web

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
KEY = "the-owners-key"
OWNER = {"Authorization": f"Bearer {KEY}"}


def manifest(url="https://api.example", *, plugin=None, **command):
    """A plugin `api` with the one command `go`."""
    go = {"name": "go", "method": "GET", "endpoint": "/go", **command}
    return {"name": "api", "apiURL": url, "commands": [go], **(plugin or {})}


def large_manifest():
    """Too many commands for a prompt. One of them is about invoices."""
    commands = [
        {
            "name": f"{verb}-thing{n}",
            "description": f"{verb} a thing",
            "method": "GET",
            "endpoint": "/",
        }
        for n in range(400)
        for verb in ("get", "count")
    ]
    commands[77] |= {"name": "listInvoices", "description": "Show what customers were billed"}
    return manifest(plugin={"description": "A big API", "commands": commands})


def sent(api):
    return [call.request for call in api.calls]


def reply(body, status=200, **headers):
    return httpx.Response(status, json=body, headers=headers)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def chat_server(*replies, seen=None):
    """A handler that streams each reply in turn, as Chat Completions does."""
    replies = list(replies)

    async def handler(request):
        if request.method == "GET":  # Relay is asking for the model's window.
            raise web.HTTPNotFound
        if seen is not None:
            seen.append(await request.json())
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        reply = replies.pop(0)
        for piece in [reply] if isinstance(reply, str) else reply:
            if isinstance(piece, float):
                await asyncio.sleep(piece)
                continue
            event = (
                {"choices": [{"delta": {"content": piece}}]} if isinstance(piece, str) else piece
            )
            await response.write(f"data: {json.dumps(event)}\n\n".encode())
        await response.write(b"data: [DONE]\n\n")
        return response

    return handler
