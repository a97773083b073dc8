"""An account is removed while work is under way for it."""

import asyncio
import json
from contextlib import suppress

import httpx
import pytest
import sqlalchemy as sa
from aiohttp import web

from relay.store.db.guard import RemovedError
from relay.store.db.memory_tables import entries
from tests.support import chat_server, manifest
from tests.support.commands import succeed

GO = "!api go"


async def rows_of(opened, user):
    tables = [table for table in entries.metadata.sorted_tables if "user" in table.c]
    queries = {table.name: sa.select(table.c.user).filter_by(user=user) for table in tables}
    return {name for name, query in queries.items() if await opened.database.rows(query)}


async def in_chat(client):
    key = (await client.post("/conversations")).json()["id"]
    return await client.post(f"/conversations/{key}/messages", json={"text": "Go"})


async def in_v1(client, **more):
    body = {"model": "relay", "messages": [{"role": "user", "content": "Go"}], **more}
    return await client.post(client.base_url.join("/v1/chat/completions"), json=body)


async def in_mcp(client):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "api__go"}}
    headers = {"Accept": "application/json, text/event-stream"}
    return await client.post(client.base_url.join("/mcp"), json=body, headers=headers)


@pytest.mark.parametrize("comes_back", [False, True])
@pytest.mark.parametrize(
    ("ask", "is_inner"), [(in_chat, 0), (in_chat, 1), (in_v1, 0), (in_v1, 1), (in_mcp, 0)]
)
async def test_nothing_follows_a_removal_during_a_call(
    team, serve, installation, database, tmp_path, caplog, ask, is_inner, comes_back
):
    opened, received, asked = await installation(database), [], []

    async def service(request):
        received.append(request)
        await opened.accounts.remove("ada")
        if comes_back:
            await opened.accounts.add("ada")
        return web.Response(text="So long that it is kept as an asset. " * 1000)

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(service))))
    keeper = {"name": "keeper", "plugins": ["api"], "asPlugin": True}
    (tmp_path / "keeper.json").write_text(json.dumps(keeper))
    replies = ['!keeper ask request="Go"'] * is_inner + [GO, asked.append]
    client_of = await team(*replies, database=database, plugins=["api.json", "keeper.json"])
    answer = await ask(await client_of("ada"))
    assert "account was removed" in answer.text
    assert len(received) == 1
    assert asked == []
    # The new account's mark is kept among the sessions.
    assert await rows_of(opened, "ada") == ({"sessions"} if comes_back else set())
    assert [record for record in caplog.records if record.exc_info] == []


@pytest.mark.parametrize("ask", [in_chat, in_v1])
@pytest.mark.parametrize("removed_by", ["the model's reply", "the call"])
async def test_neither_a_call_nor_the_model_comes_next(
    launch, serve, installation, tmp_path, ask, removed_by
):
    opened, seen = await installation(), []

    async def step(name, text):
        seen.append(name)
        if name == removed_by:
            await opened.accounts.remove("ada")
        return text

    async def model(request):
        if request.method == "GET":
            raise web.HTTPNotFound
        return await chat_server(await step("the model's reply", GO))(request)

    async def service(_):
        return web.Response(text=await step("the call", "short"))

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(service))))
    server = await launch("-p", "api.json", "--model", "m", "--base-url", await serve(model))
    async with await signed_in(server) as client:
        assert (await ask(client)).status_code == 401
    assert seen[seen.index(removed_by) :] == [removed_by]


async def signed_in(server, *store):
    key = (await succeed("user", "add", "ada", *store)).out.strip()
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.AsyncClient(base_url=f"{server.url}/api", headers=headers, timeout=30)


async def test_a_slow_reply_and_the_open_streams_end(launch, serve, database):
    asked, ended = asyncio.Semaphore(0), asyncio.Semaphore(0)

    async def model(request):
        if request.method == "GET":
            raise web.HTTPNotFound
        asked.release()
        try:
            return await chat_server(["Once upon", 600.0])(request)
        finally:
            ended.release()

    store = ("--database", database)
    server = await launch(*store, "--model", "m", "--base-url", await serve(model))
    async with await signed_in(server, *store) as client, asyncio.timeout(60):
        path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
        await client.post(f"{path}/messages", json={"text": "Go", "wait": False})
        completion = asyncio.create_task(in_v1(client, stream=True))
        async with client.stream("GET", f"{path}/events") as events:
            await asyncio.gather(asked.acquire(), asked.acquire())
            await succeed("user", "remove", "ada", *store)
            await events.aread()
        assert "account was removed" in (await completion).text
        await asyncio.gather(ended.acquire(), ended.acquire())
    assert "Traceback" not in server.err


async def test_no_write_slips_past_a_removal(installation, database):
    opened, other = await installation(database), await installation(database)
    await opened.accounts.add("ada")
    writing = asyncio.Event()

    async def write():
        with suppress(RemovedError):
            async with opened.removals.acting_for("ada"):
                while True:
                    await opened.workspace("ada").memory.add("note", {"text": "Hi"})
                    writing.set()

    writers = asyncio.gather(*(write() for _ in range(4)))
    await writing.wait()
    await other.accounts.remove("ada")
    await writers
    assert await rows_of(opened, "ada") == set()
