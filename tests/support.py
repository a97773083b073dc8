import asyncio
import json
import os
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
KEY = "the-owners-key"
OWNER = {"Authorization": f"Bearer {KEY}"}


def manifest(url="https://api.example", *, plugin=None, **command):
    """A plugin `api` with the one command `go`."""
    go = {"name": "go", "method": "GET", "endpoint": "/go", **command}
    return {"name": "api", "apiURL": url, "commands": [go], **(plugin or {})}


def sent(api):
    return [call.request for call in api.calls]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def chat_server(*replies, seen=None):
    """A handler that streams each reply in turn, as Chat Completions does."""
    replies = list(replies)

    async def handler(request):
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


@dataclass
class Finished:
    code: int
    out: str
    err: str


async def cli(*arguments, stdin="", **environ):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "relay", *map(str, arguments)),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={**os.environ, **environ},
    )
    out, err = await process.communicate(stdin.encode())
    assert b"Traceback" not in err, err.decode()
    return Finished(process.returncode, out.decode(), err.decode())


async def say(client, text, *, approve=False):
    """A turn in a new conversation, through the HTTP API. It has that conversation's `path`."""
    path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
    turn = (await client.post(f"{path}/messages", json={"text": text})).json()
    while approve and turn.get("approval"):
        decided = await client.post(f"/approvals/{turn['approval']['id']}", json={"approve": True})
        turn = decided.json()
    return {**turn, "path": path}
