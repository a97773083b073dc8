"""The server as a process: killed, stopped, and hung up on."""

import asyncio
import json
import signal

import httpx
import pytest
from aiohttp import web

from tests.support import chat_server, manifest
from tests.support.mcp_gateway import both_backends
from tests.support.routes import client_of, read_events, settled


@pytest.mark.parametrize(
    ("step", "status", "writes"),
    [
        ("UserMessage", "ok", 1),
        ("ModelMessage", "ok", 1),
        ("Approval", "ok", 1),
        ("Decision", "ok", 1),
        ("Started", "unknown", 0),
        ("while sending", "unknown", 1),
        ("Outcome", "ok", 1),
    ],
)
@both_backends
async def test_a_crash_at_each_step_of_a_write(
    launch, serve, tool_server, tmp_path, backend, step, status, writes
):
    received = []

    async def model(request):
        has_result = "Result" in (await request.json())["messages"][-1]["content"]
        return await chat_server("Finished." if has_result else "!api go")(request)

    async def service(request):
        received.append(request)
        if step == "while sending":
            server.kill()
            await server.wait()
        return web.Response(text="done")

    url, loop = await serve(service), asyncio.get_running_loop()
    plugin = manifest(url, method="POST")
    if backend == "mcp":

        async def go():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(service("go"), loop))
            return "done"

        tool_server.tool("go", go)
        plugin = {"mcpServers": {"api": tool_server.program()}}
    (tmp_path / "api.json").write_text(json.dumps(plugin))
    options = ("-p", "api.json", "--model", "m", "--base-url", await serve(model))
    server = await launch(*options, module="tests.web.crashing", CRASH_AFTER=step)
    async with client_of(server) as client:
        path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
        with pytest.raises(httpx.TransportError):
            paused = (await client.post(f"{path}/messages", json={"text": "Go"})).json()
            await client.post(f"/approvals/{paused['approval']['id']}", json={"approve": True})
        assert await server.wait() == -signal.SIGKILL

        await launch(*options)
        if (last := (await settled(client, path))[-1])["kind"] == "approval":
            assert received == []
            await client.post(f"/approvals/{last['id']}", json={"approve": True})
        messages = await settled(client, path)
    kinds = ["user", "model", "approval", "decision", "started", "outcome", "model"]
    assert [message["kind"] for message in messages] == kinds
    assert messages[5]["status"] == status
    assert len(received) == writes
    assert messages[6]["text"] == "Finished."


async def test_a_dropped_stream_resumes_and_stop_keeps_the_reply(launch, serve):
    model = await serve(chat_server(["One", 1.5, " two", 60.0, " three"]))
    server = await launch("--model", "m", "--base-url", model)
    async with client_of(server) as client:
        path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
        with pytest.raises(httpx.ReadTimeout):
            await client.post(f"{path}/messages", json={"text": "Count"}, timeout=0.5)
        texts, last_id = await read_events(client, path, "One")
        assert texts == ["Count", "One"]
        assert (await read_events(client, path, " two", **{"Last-Event-ID": last_id}))[0] == [
            " two"
        ]
        assert (await client.post(f"{path}/messages", json={"text": "Hi"})).status_code == 409
        stopped = (await client.post(f"{path}/stop")).json()
        assert stopped["status"] == "interrupted"
        assert stopped["text"] == "One two"

        async with client.stream("GET", f"{path}/events"):
            server.terminate()
            await asyncio.wait_for(server.wait(), 20)
