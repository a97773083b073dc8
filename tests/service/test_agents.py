"""Memory's agents, on servers that are killed."""

import asyncio
import json
from collections import Counter
from types import SimpleNamespace

import pytest
from aiohttp import web

from relay.memory import Memory
from tests.support import chat_server, free_port, manifest
from tests.support.commands import cli
from tests.support.routes import client_of, say

KINDS = Counter(["web-link", "document-text", "summary", "topics"])


@pytest.fixture
async def world(serve):
    async def page(request):
        if world.broken:
            return web.Response(status=500)
        html = "<html><body><article><p>Bees cluster in winter.</p></article></body></html>"
        return web.Response(text=html, content_type="text/html")

    async def model(request):
        prompt = (await request.json())["messages"][-1]["content"]
        await world.on_prompt()
        return await chat_server("bees, winter" if "topics" in prompt else "They huddle.")(request)

    world = SimpleNamespace(url=await serve(page), broken=False, on_prompt=lambda: asyncio.sleep(0))
    world.options = "-p", "memory", "--allow-host", world.url, "--model", "m"
    world.options += "--base-url", await serve(model)
    return world


async def settled(client):
    """The kinds of entry, once no agent has anything left to do."""
    async with asyncio.timeout(60):
        while True:
            entries = (await client.get("/memory/entries")).json()
            jobs = (await client.get("/memory/jobs")).json()
            if (jobs and all(job["error"] for job in jobs)) or (len(entries) >= 4 and not jobs):
                return Counter(entry["type"].rpartition(":")[2] for entry in entries), jobs
            await asyncio.sleep(0.2)


async def test_a_kill_between_each_pair_of_agents(launch, world, database):
    options = (*world.options, "--database", database)
    await cli("call", "-p", "memory", "--database", database, "-y", f"memory add-link {world.url}")
    # Once with work done but not stored, and then after each agent's entry is stored.
    for point in ("before finish", "finish", "finish", "finish"):
        server = await launch(*options, module="tests.web.crashing", CRASH_AFTER=point)
        try:
            await asyncio.wait_for(server.wait(), 30)
        except TimeoutError:
            pytest.fail(f"No agent came to `{point}`")
    kinds, jobs = await settled(client_of(await launch(*options)))
    assert kinds == KINDS
    assert jobs == []


@pytest.mark.parametrize("end", ["kill", "terminate"])
async def test_another_replica_takes_over(launch, world, postgres, end):
    asked, release = asyncio.Event(), asyncio.Event()

    async def hold():
        asked.set()
        await release.wait()

    world.on_prompt, options = hold, (*world.options, "--database", postgres)
    first = await launch(*options)
    await say(client_of(first), f"!memory add-link link={world.url}", approve=True)
    await asyncio.wait_for(asked.wait(), 30)
    second = await launch(*options, port=free_port())
    getattr(first, end)()
    await asyncio.wait_for(first.wait(), 20)
    assert "Traceback" not in first.err
    release.set()
    kinds, jobs = await settled(client_of(second))
    assert kinds == KINDS
    assert jobs == []


async def test_a_failure_is_shown_and_can_be_retried(launch, world):
    world.broken = True
    client = client_of(await launch(*world.options, "--database", "sqlite://"))
    await client.post("/memory/entries", json={"type": "web-link", "content": {"link": world.url}})
    assert "HTTP 500" in (await settled(client))[1][0]["error"]
    assert "read-link failed: HTTP 500" in (await say(client, "!memory show 1"))["text"]
    world.broken = False
    await client.post("/memory/entries/1/retry")
    kinds, jobs = await settled(client)
    assert kinds == KINDS
    assert jobs == []
    events = await client.get(
        "/memory/events?follow=false&type=summary", headers={"Last-Event-ID": "1"}
    )
    [summary] = [json.loads(line[6:]) for line in events.text.splitlines() if line[:5] == "data:"]
    assert summary["agent"] == "summarize"
    assert summary["inferred_from"] == [2]


async def test_an_agent_cannot_write_or_make_what_its_type_forbids(spawn, world, tmp_path):
    files = {
        "api": manifest(world.url, method="POST"),
        "mood": {"$id": "urn:x:mood", "type": "object", "required": ["score"]},
        "poster": {"name": "poster", "on": "note", "produces": "summary", "call": "api go"},
        "judge": {"name": "judge", "on": "note", "produces": "mood", "prompt": "Rate it."},
    }
    for name, document in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
        if name not in ("api", "poster"):
            assert (await cli("memory", "define", f"{name}.json")).code == 0
    # The command was a read when the agent was added.
    (tmp_path / "before.json").write_text(json.dumps(manifest(world.url)))
    assert (await cli("memory", "define", "poster.json", "-p", "before.json")).code == 0
    await cli("call", "-p", "memory", "-y", "memory add-note text=Hi")
    # Apart, as a process can hold only one instance of DBOS.
    failed = await spawn("memory", "run", "-p", "api.json", *world.options).finish()
    assert "not a command that only reads" in failed.err
    assert "no mood" in failed.err
    assert (await cli("memory", "export")).out.count('"content"') == 1


async def test_one_users_stalled_jobs_hold_up_nobody_elses(launch, world, database):
    stalled, release = asyncio.Queue(), asyncio.Event()

    async def hold():
        stalled.put_nowait(None)
        await release.wait()

    text = {"type": "document-text", "content": {"text": "Bees cluster in winter."}}
    world.on_prompt = hold
    async with Memory.open(database, user="bo") as theirs:
        for _ in range(3):
            await theirs.add(**text)
    client = client_of(await launch(*world.options, "--database", database))
    for _ in range(2):
        await asyncio.wait_for(stalled.get(), 60)
    world.on_prompt = lambda: asyncio.sleep(0)
    await client.post("/memory/entries", json={"type": "web-link", "content": {"link": world.url}})
    kinds, _ = await settled(client)
    release.set()
    assert kinds == KINDS
