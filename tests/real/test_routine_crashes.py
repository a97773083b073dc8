"""Routines on servers that are killed."""

import asyncio
import json
import math
import time
from collections import Counter
from itertools import count

import psycopg
import pytest
from aiohttp import web

from tests.support import chat_server, free_port, manifest
from tests.support.routes import client_of
from tests.support.routines import deliver, ended_runs, make, runs_of

pytestmark = pytest.mark.real
WRITE = {"name": "Write", "prompt": "Write", "allow": ["api go"]}


@pytest.fixture
def start(launch, serve, tmp_path):
    """Its model writes a new number in each run. `written` counts what the API was sent."""
    numbers = count()

    async def model(request):
        messages = (await request.json())["messages"] if request.can_read_body else [{}]
        is_new = "unattended" in messages[-1].get("content", "")
        if is_new:
            return await chat_server(f"!api go n={next(numbers)}")(request)
        await start.during("answer", request)
        return await chat_server("Done.")(request)

    async def service(request):
        start.written[(await request.json())["n"]] += 1
        await start.during("write", request)
        return web.Response(text="written")

    async def start(database, name="one", **options):
        """Its requests to the model and the API have paths that begin with its name."""
        api = manifest("{url}", method="POST", args=[{"name": "n", "type": "integer"}])
        (tmp_path / "api.json").write_text(json.dumps(api | {"settings": [{"name": "url"}]}))
        url = f"{await serve(model)}/{name}"
        arguments = "-p", "api.json", "--database", database, "-m", "m", "--base-url", url
        return await launch(*arguments, RELAY_API__URL=f"{await serve(service)}/{name}", **options)

    start.written, start.during = Counter(), lambda *_: asyncio.sleep(0)
    return start


@pytest.mark.parametrize("moment", ["write", "answer"])
async def test_two_replicas_run_each_tick_once_though_one_is_killed(start, postgres, moment):
    replicas = {name: await start(postgres, name, port=free_port()) for name in ("one", "two")}
    killed = asyncio.Event()

    async def kill_the_caller(now, request):
        if now == moment and request.method == "POST" and len(start.written) == 2:
            if not killed.is_set():
                replicas.pop(request.path.split("/")[1]).kill()
            killed.set()

    start.during = kill_the_caller
    routine = await make(client_of(replicas["one"]), **WRITE, schedule="*/10 * * * * *")
    await asyncio.wait_for(killed.wait(), 90)
    [client] = map(client_of, replicas.values())
    await ended_runs(client, routine, 4)
    await client.patch(f"/routines/{routine['id']}", json={"paused": True})
    runs = [run for run in await ended_runs(client, routine) if "paused" not in str(run["problem"])]

    with psycopg.connect(postgres) as connection:
        keys = [key for [key] in connection.execute("SELECT key FROM routine_runs ORDER BY made")]
    ticks = [float(key.split()[1]) for key in keys]
    assert ticks == [ticks[0] + 10 * number for number in range(len(ticks))]
    assert list(start.written.values()) == [1] * len(runs)
    statuses = ["done", "failed" if moment == "write" else "done", "done", "done"]
    assert [run["status"] for run in runs[:4]] == statuses


async def test_a_downtime_is_made_up_for_once(start, database):
    server = await start(database)
    client = client_of(server)
    first = math.ceil(time.time()) + 10
    seconds = ",".join(str((first + later) % 60) for later in (0, 1, 2, 3))
    routine = await make(client, **WRITE, schedule=f"{seconds} * * * * *")
    await asyncio.sleep(first - time.time() - 1)
    server.kill()
    await asyncio.sleep(6)
    await start(database)
    await ended_runs(client, routine)
    await asyncio.sleep(4)
    assert [run["status"] for run in await runs_of(client, routine)] == ["done"]
    assert start.written == {0: 1}


@pytest.mark.parametrize("seconds", [0, 1.2])
async def test_deliveries_acknowledged_before_a_kill_still_run(start, database, seconds):
    server = await start(database)
    client = client_of(server)
    routine = await make(client, **WRITE, webhook=True)
    for id in "abc":
        assert (await deliver(client, routine, **{"Webhook-Id": id})).status_code == 202
    await asyncio.sleep(seconds)
    server.kill()
    await server.wait()
    await start(database)
    assert (await deliver(client, routine, **{"Webhook-Id": "c"})).status_code == 200
    runs = await ended_runs(client, routine)
    assert len(runs) == 3
    assert set(start.written.values()) == {1}
    assert len(start.written) >= [run["status"] for run in runs].count("done") >= 2
