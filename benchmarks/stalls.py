"""One user does something heavy on `relay serve`, while another user's turns are timed.

Usage: benchmarks/run stalls [ROW…]

A turn's time is by the clock, so other work on the machine adds to it. How long the event loop
and the database's writer were held is CPU time, which other work leaves alone.
"""

import asyncio
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

Work = Callable[[], Awaitable[object]]
NUMBERS = json.dumps(list(range(10_000, 145_000)))
OBJECTS = "[" + ", ".join(f"{{id: {n}, name: 'n{n}'}}" for n in range(33_000)) + "]"
ROW = "<tr><td>{0}</td><td>Name {0}</td><td><a href='/{0}'>Link</a></td><td>{0}.5</td></tr>"
TABLES = ("".join(map(ROW.format, range(at, at + 100))) for at in range(0, 10_000, 100))
PAGE = f"<html><body><table>{'</table><table>'.join(TABLES)}</table></body></html>"
COPY_CONVERSATION = """
INSERT INTO conversations (id, user, title, zone, plugins_off, running, updated)
SELECT ?, user, title, zone, plugins_off, 0, updated FROM conversations WHERE id = ?"""
COPY_MESSAGE = """INSERT INTO messages (conversation, seq, kind, words, body)
SELECT ?, ?, kind, words, body FROM messages WHERE conversation = ? AND seq = ?"""


def records() -> list[dict[str, Any]]:
    return [
        {"id": n, "name": f"Item {n}", "tags": ["a", "b"], "price": 0.5} for n in range(200_000)
    ]


def plugin(url: str) -> dict[str, Any]:
    def write(name: str, items: dict[str, Any]) -> dict[str, Any]:
        args = [{"name": "items", "type": "array", "items": items}]
        return {"name": name, "method": "POST", "endpoint": "/items", "args": args}

    page = {"name": "page", "method": "GET", "endpoint": "/page", "args": [{"name": "n"}]}
    writes = [write("numbers", {"type": "integer"}), write("records", {"type": "object"})]
    return {"name": "shop", "apiURL": url, "commands": [page, *writes]}


@dataclass
class User:
    session: aiohttp.ClientSession
    api: str
    key: str
    home: Path

    async def send(self, method: str, path: str, **options: Any) -> bytes:
        headers = {"Authorization": f"Bearer {self.key}"}
        async with self.session.request(method, self.api + path, headers=headers, **options) as got:
            body = await got.read()
            assert got.ok, body
            return body

    async def post(self, path: str, **options: Any) -> Any:
        return json.loads(await self.send("POST", path, **options))

    async def say(self, text: str, *, approves: bool = False) -> float:
        """In a new conversation. Returns the turn's seconds."""
        path = f"conversations/{(await self.post('conversations'))['id']}/messages"
        began = time.perf_counter()
        turn = await self.post(path, json={"text": text})
        if approves:
            turn = await self.post(f"approvals/{turn['approval']['id']}", json={"approve": True})
        assert turn["status"] == "done", turn
        return time.perf_counter() - began


async def asset(user: User) -> Work:
    label = await user.post("assets?name=items.json", json=records())
    return lambda: user.say(f"Write !shop records items=asset://{label['id']}", approves=True)


async def pages(user: User) -> Work:
    return lambda: asyncio.gather(*(user.say(f"Write !shop page n={n}") for n in range(8)))


async def numbers(user: User) -> Work:
    return lambda: user.say(f"!shop numbers items={NUMBERS}", approves=True)


async def objects(user: User) -> Work:
    return lambda: user.say("Write !shop records items=OBJECTS", approves=True)


async def notes(user: User) -> Work:
    texts = (f"Note {n}: buy {n % 97} boxes of tea before the meeting" for n in range(50_000))
    data = "\n".join(json.dumps({"type": "note", "content": {"text": text}}) for text in texts)
    return lambda: user.post("memory/import", data=data)


async def plugins(user: User) -> Work:
    args = [{"name": f"a{n}", "description": "One of its arguments"} for n in range(8)]
    commands = [
        {"name": f"c{n}", "method": "GET", "endpoint": f"/{n}", "args": args} for n in range(2000)
    ]
    manifest = {"name": "large", "apiURL": "https://large.example", "commands": commands}
    await user.send("POST", "plugins", json={"manifest": json.dumps(manifest)})

    async def work() -> None:
        for _ in range(3):
            await user.send("GET", "plugins")

    return work


async def deletion(user: User) -> Work:
    """Of a conversation with 5,000 turns and a file, beside 5,000 others with ten turns each."""
    key = (await user.post("conversations"))["id"]
    file = await user.post("assets?name=a.txt", data="A file")
    for message in ({"text": "Hi " * 100}, {"text": "Hi", "attachments": [file["id"]]}):
        await user.post(f"conversations/{key}/messages", json=message)
    with closing(sqlite3.connect(user.home / "relay.db", timeout=30)) as database, database:
        others = [f"c{n}" for n in range(5000)]
        database.executemany(COPY_CONVERSATION, [(other, key) for other in others])
        places = [(other, seq) for other in others for seq in range(20)]
        places += [(key, seq) for seq in range(4, 10_000)]
        database.executemany(COPY_MESSAGE, [(to, seq, key, seq % 2) for to, seq in places])
    return lambda: user.send("DELETE", f"conversations/{key}")


async def jobs(user: User) -> Work:
    """Two bundled agents ask the model about a document."""
    await user.post("memory/entries", json={"type": "document-text", "content": {"text": "Stall"}})
    await asyncio.sleep(5)
    return lambda: asyncio.sleep(2)


ROWS = (asset, pages, numbers, objects, notes, plugins, deletion, jobs)


async def job_seconds(user: User) -> float:
    """How long an agent takes to answer a new entry. Infinite if it does not within 20 s."""
    began = time.perf_counter()
    entry = await user.post(
        "memory/entries", json={"type": "document-text", "content": {"text": "Tea"}}
    )
    while time.perf_counter() - began < 20:
        if json.loads(await user.send("GET", f"memory/entries/{entry['id']}"))["derived"]:
            return time.perf_counter() - began
        await asyncio.sleep(0.1)
    return float("inf")


async def complete(request: web.Request) -> web.StreamResponse:
    """A model that writes what it is told to, and otherwise says that it is done."""
    messages = (await request.json())["messages"]
    last = str(messages[-1]["content"])
    if "Stall" in last:
        await asyncio.sleep(600)
    _, is_told, rest = last.partition("Write !shop")
    has_written = any("Write !shop" in str(one["content"]) for one in messages[:-1])
    text = "!shop" + rest.partition("\n")[0] if is_told and not has_written else "Done."
    text = text.replace("OBJECTS", OBJECTS)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    deltas = [({"content": text[at : at + 2000]}, None) for at in range(0, len(text), 2000)]
    for delta, end in [*deltas, ({}, "stop")]:
        event = {"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}
        await response.write(f"data: {json.dumps(event)}\n\n".encode())
    await response.write(b"data: [DONE]\n\n")
    return response


@asynccontextmanager
async def model_and_api() -> AsyncIterator[str]:
    async def page(_: web.Request) -> web.Response:
        return web.Response(text=PAGE, content_type="text/html")

    async def items(request: web.Request) -> web.Response:
        return web.json_response({"bytes": len(await request.read())})

    app = web.Application(client_max_size=10**8)
    app.add_routes(
        [web.post("/chat/completions", complete), web.get("/page", page), web.post("/items", items)]
    )
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def two_users(home: Path) -> AsyncIterator[tuple[User, User]]:
    environ = {**os.environ, "RELAY_HOME": str(home), "RELAY_API_KEY": "key"}

    async def relay(*arguments: str) -> asyncio.subprocess.Process:
        command = (sys.executable, __file__, "relay", *arguments)
        return await asyncio.create_subprocess_exec(*command, env=environ, stdout=subprocess.PIPE)

    key = (await (await relay("user", "add", "other")).communicate())[0].decode()
    timeout, connector = aiohttp.ClientTimeout(total=900), aiohttp.TCPConnector(force_close=True)
    async with (
        model_and_api() as url,
        aiohttp.ClientSession(timeout=timeout, connector=connector) as session,
    ):
        (home / "shop.json").write_text(json.dumps(plugin(url)))
        options = ("--port", "0", "-m", "m", "--base-url", url, "--window", "10000000")
        server = await relay("serve", "-p", str(home / "shop.json"), "-p", "memory", *options)
        try:
            assert server.stdout
            api = (await server.stdout.readline()).decode().split()[1] + "api/"
            yield User(session, api, "key", home), User(session, api, key.split()[-1], home)
        finally:
            server.kill()
            await server.wait()


async def measure(row: Callable[[User], Awaitable[Work]], home: Path) -> None:
    async with two_users(home) as (busy, other):
        if row is jobs:
            _, idle_job = await job_seconds(other), await job_seconds(other)
        await busy.say("Hi")
        work = await row(busy)
        idle = [await other.say("Hi") for _ in range(11)][1:]
        (home / "held").write_text("")
        began, running, turns = time.perf_counter(), asyncio.ensure_future(work()), []
        while not running.done():
            turns.append(await other.say("Hi"))
        await running
        seconds = time.perf_counter() - began
        held = [line.split() for line in (home / "held").read_text().splitlines()]
        loop, writer = (
            max((float(ms) for name, ms in held if name == one), default=0)
            for one in ("loop", "writer")
        )
        print(f"{row.__name__}: {seconds:.1f} s")
        for name, some in (("idle", idle), ("meanwhile", turns)):
            median, worst = statistics.median(some) * 1000, max(some) * 1000
            print(f"  {len(some)} turns {name}: median {median:.0f} ms, worst {worst:.0f} ms")
        print(f"  held, in CPU time: the loop {loop:.0f} ms, the writer {writer:.0f} ms")
        if row is jobs:
            print(f"  a job: {idle_job:.1f} s idle, {await job_seconds(other):.1f} s meanwhile")
        sys.stdout.flush()


def watched_relay() -> None:
    """The `relay` command, noting how long the loop and the writer are held."""
    from relay.cli.main import main
    from relay.store.db.database import Database
    from relay.web import server

    def note(name: str, seconds: float) -> None:
        if seconds > 0.005:
            with Path(os.environ["RELAY_HOME"], "held").open("a") as file:
                print(name, seconds * 1000, file=file)

    def tick(last: float) -> None:
        # Of all threads, since one that keeps the interpreter's lock stops the loop too.
        note("loop", (now := time.process_time()) - last)
        asyncio.get_running_loop().call_later(0.005, tick, now)

    def timed_transaction(database: Database, work: Any, writes: bool, serial: str) -> Any:
        began, result = time.thread_time(), transaction(database, work, writes, serial)
        note("writer" if writes else "reader", time.thread_time() - began)
        return result

    async def ticking_serve(*arguments: Any) -> None:
        tick(time.process_time())
        await serve(*arguments)

    serve, server.serve = server.serve, ticking_serve
    transaction, Database._transaction = Database._transaction, timed_transaction  # noqa: SLF001
    del sys.argv[1]
    main()


if __name__ == "__main__":
    if sys.argv[1:2] == ["relay"]:
        watched_relay()
    else:
        for one in ROWS:
            if one.__name__ in sys.argv[1:] or not sys.argv[1:]:
                with tempfile.TemporaryDirectory() as folder:
                    asyncio.run(measure(one, Path(folder)))
