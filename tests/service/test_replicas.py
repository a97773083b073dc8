"""Two processes on one PostgreSQL."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
from aiohttp import web

from tests.support import OWNER, chat_server, free_port, manifest, services
from tests.support.routes import read_events, say, settled


@pytest.fixture
def pair(launch, serve, postgres, tmp_path):
    async def pair(model, service=None, *more):
        url = await serve(service or chat_server())
        api = manifest(url, method="POST", args=[{"name": "n", "type": "integer"}])
        (tmp_path / "api.json").write_text(json.dumps(api))
        options = "-p", "api.json", "--database", postgres, "--model", "m", *more
        options += "--base-url", await serve(model)
        ports = free_port(), free_port()
        processes = await asyncio.gather(*(launch(*options, port=port) for port in ports))
        return SimpleNamespace(
            first=processes[0],
            clients=[
                httpx.AsyncClient(base_url=f"{p.url}/api", headers=OWNER, timeout=60)
                for p in processes
            ],
            restart=lambda: launch(*options, port=ports[0]),
        )

    return pair


async def begin(client, text):
    path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
    await client.post(f"{path}/messages", json={"text": text, "wait": False})
    return path


async def test_two_replicas_race_over_100_approvals_while_one_is_killed(pair):
    received = Counter()

    async def service(request):
        received[(await request.json())["n"]] += 1
        if received.total() >= 30 and not killed.is_set():
            killed.set()
            replicas.first.kill()
        await asyncio.sleep(0.2)
        return web.Response(text="written")

    killed = asyncio.Event()
    replicas = await pair(chat_server(), service)
    one, two = replicas.clients
    turns = [await say((one, two)[n % 2], f"!api go n={n}") for n in range(100)]

    async def decide(client, turn):
        with suppress(httpx.TransportError):
            decision = f"/approvals/{turn['approval']['id']}"
            return (await client.post(decision, json={"approve": True})).status_code

    async def race(some):
        codes = await asyncio.gather(*(decide(c, turn) for turn in some for c in (one, two)))
        assert set(codes) <= {200, 409, None}

    for start in range(0, 50, 10):
        await race(turns[start : start + 10])
    assert killed.is_set()
    await replicas.restart()
    await race(turns[:50])  # Again, for those whose winner died before its decision was stored.
    await race(turns[50:])

    for n, turn in enumerate(turns):
        messages = await settled(two, turn["path"])
        [status] = [message["status"] for message in messages if message["kind"] == "outcome"]
        assert (status, received[n]) in {("ok", 1), ("unknown", 1), ("unknown", 0)}
        assert [message["kind"] for message in messages].count("decision") == 1


async def test_a_turn_is_followed_and_stopped_from_the_other(pair):
    one, two = (await pair(chat_server(["One", 60.0, " two"]))).clients
    path = await begin(one, "Count")
    assert (await read_events(two, path, "One"))[0] == ["Count", "One"]
    assert (await two.get(path)).json()["running"] is True
    assert (await two.post(f"{path}/messages", json={"text": "Hi"})).status_code == 409
    stopped = (await two.post(f"{path}/stop")).json()
    assert stopped["status"] == "interrupted"
    assert stopped["text"] == "One"


@pytest.mark.parametrize("end", ["kill", "terminate"])
async def test_a_turn_whose_process_ended_is_finished_by_the_other(pair, end):
    replicas = await pair(chat_server(["One", 60.0], "Two"))
    one, two = replicas.clients
    path = await begin(one, "Count")
    await read_events(two, path, "One")
    getattr(replicas.first, end)()
    assert [message["text"] for message in await settled(two, path)] == ["Count", "Two"]


async def test_shutdown_lets_a_running_call_finish(pair):
    async def service(request):
        replicas.first.terminate()
        await asyncio.sleep(6)
        return web.Response(text="written")

    replicas = await pair(chat_server("!api go n=1", [1.0, "Done."], "Done."), service)
    one, two = replicas.clients
    turn = await say(two, "Write")
    await one.post(f"/approvals/{turn['approval']['id']}", json={"approve": True, "wait": False})
    *_, outcome, answer = await settled(two, turn["path"])
    assert outcome["status"] == "ok"
    assert answer["text"] == "Done."


async def test_rate_limits_are_shared_through_redis(pair, tmp_path):
    async def service(request):
        return web.Response(text="written")

    (tmp_path / "relay.toml").write_text('[rates]\nuser = "9/minute"\nplugins.api = "2/hour"')
    with services.redis() as redis:
        one, two = (await pair(chat_server(), service, "--redis", redis)).clients
        texts = [(await say(client, "!api go", approve=True))["text"] for client in (one, two, one)]
        assert texts[:2] == ["written"] * 2
        assert "limited to 2/hour" in texts[2]
        for client in (one, two):
            refused = await client.post("/conversations")
            assert refused.status_code == 429
            assert 0 < int(refused.headers["Retry-After"]) <= 60
            assert (await client.get("/conversations")).is_success
    # Without Redis, each counts for itself.
    codes = [(await one.post("/conversations")).status_code for _ in range(10)]
    assert codes == [200] * 9 + [429]
