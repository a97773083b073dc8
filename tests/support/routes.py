"""A client's steps through the HTTP API."""

import json

import httpx

from tests.support import OWNER


def client_of(server):
    return httpx.AsyncClient(base_url=f"{server.url}/api", headers=OWNER, timeout=30)


async def settled(client, path):
    await client.get(f"{path}/events", params={"follow": False})
    return (await client.get(path)).json()["messages"]


async def say(client, text, *, approve=False):
    """A turn in a new conversation, through the HTTP API. It has that conversation's `path`."""
    path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
    turn = (await client.post(f"{path}/messages", json={"text": text})).json()
    while approve and turn.get("approval"):
        # No answers accept a form's defaults.
        body = {"approve": True, "answers": {} if turn["approval"].get("form") else None}
        turn = (await client.post(f"/approvals/{turn['approval']['id']}", json=body)).json()
    return {**turn, "path": path}


async def read_events(client, path, until, **headers):
    found = []
    async with client.stream("GET", f"{path}/events", headers=headers) as response:
        async for line in response.aiter_lines():
            if line.startswith("id: "):
                last_id = line[4:]
            elif line.startswith("data: ") and "text" in (data := json.loads(line[6:])):
                found.append(data["text"])
                if data["text"] == until:
                    break
    return found, last_id
