"""How time and memory grow: with ten times the input, and over 10,000 turns.

Usage: benchmarks/run growth [sizes|history|turns]
"""

import asyncio
import gc
import json
import os
import statistics
import sys
import tempfile
import time
import tracemalloc
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import instant

from relay import Assistant, Conversation, Profile, Relay
from relay.conversation.messages import ModelMessage, UserMessage
from relay.service.config import Config
from relay.service.installation import Installation
from relay.web import create_app

PLUGIN = instant.plugin("https://notes.example")
Work = Callable[[], Awaitable[object]]


class Model:
    """Calls once in each turn, and keeps nothing."""

    def __init__(self, window: int = 10**7) -> None:
        self.profile = Profile(window=window)

    async def stream(self, messages: Any, **_: Any) -> AsyncGenerator[str]:
        yield "Here." if "Result" in messages[-1]["content"] else '!notes search query="tea"'


def answering(value: object) -> httpx.MockTransport:
    body, headers = json.dumps(value).encode(), {"Content-Type": "application/json"}
    return httpx.MockTransport(lambda _: httpx.Response(200, content=body, headers=headers))


def commands(count: int) -> Work:
    like = {**PLUGIN["commands"][0], "examples": []}
    many = [{**like, "name": f"c{n}", "description": f"Find thing {n}"} for n in range(count)]

    async def work() -> object:
        relay = Relay.load({**PLUGIN, "commands": many})
        return relay.prompt(), relay.offer("thing 7"), relay.parse("!notes c7 query=x")

    return work


def reply(count: int) -> Work:
    rows = [{"id": n, "title": f"Note {n}", "by": {"name": f"u{n % 7}"}} for n in range(count)]
    relay = Relay.load(PLUGIN, transport=answering(rows))
    return lambda: relay.execute("!notes search")


def conversation(count: int) -> Work:
    before = [m for n in range(count) for m in (UserMessage(f"Ask {n}", ""), ModelMessage("Yes."))]
    assistant = Assistant(Model(), Relay.load(PLUGIN, transport=answering([])))
    return lambda: assistant.ask("Find tea", Conversation(messages=before[:]))


async def milliseconds(work: Work, runs: int) -> float:
    began = time.process_time()
    for _ in range(runs):
        await work()
    return (time.process_time() - began) * 1000 / runs


async def peak(work: Work) -> float:
    tracemalloc.start()
    await work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


async def sizes() -> None:
    # Fewer commands would be listed whole, so only the larger size would build a search index.
    for make, count in ((commands, 1000), (reply, 3000), (conversation, 500)):
        small, large = make(count), make(10 * count)
        # Equal work in turns, so that both sizes meet the collector and the machine's noise alike.
        rounds = [(await milliseconds(small, 10), await milliseconds(large, 1)) for _ in range(7)]
        ms, more_ms = map(statistics.median, zip(*rounds, strict=True))
        mb, more_mb = await peak(small), await peak(large)
        print(f"{make.__name__}, {count:,} to {10 * count:,}:")
        print(f"  {ms:.0f} to {more_ms:.0f} ms ({more_ms / ms:.1f} times)")
        print(f"  {mb:.1f} to {more_mb:.1f} MB ({more_mb / mb:.1f} times)", flush=True)


@asynccontextmanager
async def served(model: Model) -> AsyncIterator[httpx.AsyncClient]:
    """A client of the server's API, on SQLite."""
    path = Path(os.environ["RELAY_HOME"], "notes.json")
    path.write_text(json.dumps(PLUGIN))
    app = create_app(path, model=model, api_key="key", transport=answering([{"id": 1}]))
    async with app.router.lifespan_context(app):
        yield httpx.AsyncClient(
            transport=httpx.ASGITransport(app),
            base_url="http://localhost/api/conversations",
            headers={"Authorization": "Bearer key"},
        )


async def history() -> None:
    """A turn with a call after 500 and after 5,000 others, sent as the page sends it."""
    async with served(Model(window=8192)) as client:

        async def turn(key: str) -> None:
            body = {"text": "Find tea", "key": uuid.uuid4().hex}
            assert (await client.post(f"{key}/messages", json=body)).json()["text"] == "Here."

        keys = []
        async with Installation(Config()) as replica:
            for count in (500, 5000):
                chat = await replica.owner.conversations.create(UTC)
                await turn(chat.id)
                await chat.refresh()
                # Copies of a real turn, which is quicker than running them all.
                await chat.append(*chat.messages * (count - 1))
                keys.append(chat.id)
                first = await milliseconds(partial(turn, chat.id), 1)
                print(f"The first after {count:,}, which reads them all: {first:.0f} ms")
        # Enough turns that both meet a window in every state of filling.
        rounds = [[await milliseconds(partial(turn, key), 10) for key in keys] for _ in range(10)]
    ms, more_ms = map(statistics.mean, zip(*rounds, strict=True))
    print(f"A turn after 500 to 5,000: {ms:.1f} to {more_ms:.1f} ms ({more_ms / ms:.2f} times)")


async def turns() -> None:
    """Ten to a conversation."""
    async with served(Model()) as client:
        for done in range(10, 10_001, 10):
            key = (await client.post("http://localhost/api/conversations")).json()["id"]
            for _ in range(10):
                turn = await client.post(f"{key}/messages", json={"text": "Find tea"})
                assert turn.json()["text"] == "Here."
            if done % 1000 == 0:
                gc.collect()
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
                print(
                    f"{done:6} turns: {megabytes:.0f} MB, {len(gc.get_objects()):,} objects",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["RELAY_HOME"]:
        for part in (sizes, history, turns):
            if sys.argv[1:] in ([], [part.__name__]):
                asyncio.run(part())
