"""500 streaming chats at once, on one `relay serve` with SQLite.

The model writes 50 chunks, ten a second. The same clients first talk to it directly, and what the
first token takes beyond that is Relay's delay. Clients, model and server share the machine.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

import aiohttp
import instant

CHATS = 500


async def direct(session: aiohttp.ClientSession, url: str, wait: float) -> float:
    await asyncio.sleep(wait)
    began, body = time.perf_counter(), {"messages": [{"content": "Hi"}]}
    async with session.post(f"{url}/chat/completions", json=body) as response:
        await response.content.readline()
        first = time.perf_counter() - began
        await response.read()
    return first


async def relayed(session: aiohttp.ClientSession, path: str, wait: float) -> float:
    """Fails unless the prose that was streamed and the messages that were stored are whole."""
    async with session.get(f"{path}/events") as stream:
        await asyncio.sleep(wait)
        began, first, prose = time.perf_counter(), None, ""
        sending = asyncio.ensure_future(
            session.post(f"{path}/messages", json={"text": "Hi", "wait": False})
        )
        async for line in stream.content:
            if line.startswith(b"data: ") and '"w' in line.decode():
                first = first or time.perf_counter() - began
            event = json.loads(line[6:]) if line.startswith(b"data: ") else {}
            prose += event["text"] if "offset" in event else ""
            if event.get("kind") in ("model", "stop"):
                break
        (await sending).release()
    async with session.get(path) as response:
        assert [m["text"] for m in (await response.json())["messages"]] == ["Hi", instant.ANSWER]
    assert first and instant.ANSWER.startswith(prose)
    return first


async def compare(model: str, server: str) -> None:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        headers={"Authorization": "Bearer key"},
        raise_for_status=True,
    ) as session:

        async def new() -> str:
            async with session.post(f"{server}api/conversations") as response:
                return f"{server}api/conversations/{(await response.json())['id']}"

        await relayed(session, await new(), 0)
        for name, count, seconds in (
            ("alone", 1, 0),
            ("over 5 s", CHATS, 5),
            ("at one instant", CHATS, 0),
        ):
            waits = [2 + seconds * n / count for n in range(count)]
            base = await asyncio.gather(*(direct(session, model, wait) for wait in waits))
            paths = [await new() for _ in waits]
            ends = await asyncio.gather(
                *(relayed(session, *pair) for pair in zip(paths, waits, strict=True)),
                return_exceptions=True,
            )
            added = sorted(end - statistics.median(base) for end in ends if isinstance(end, float))
            print(f"{count} begun {name}: {count - len(added)} failed; added to the first token:")
            median, worst = statistics.median(added) * 1000, added[-1] * 1000
            print(f"  median {median:.0f} ms, worst {worst:.0f} ms", flush=True)


if __name__ == "__main__":
    with instant.serving(pause=0.1) as address, tempfile.TemporaryDirectory() as home:
        command = [
            sys.executable,
            "-m",
            "relay",
            "serve",
            "--port",
            "0",
            "-m",
            "m",
            "--base-url",
            address,
        ]
        environ = {**os.environ, "RELAY_HOME": home, "RELAY_API_KEY": "key"}
        with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                asyncio.run(compare(address, process.stdout.readline().split()[1]))
            finally:
                process.terminate()
