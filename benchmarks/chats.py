"""Many streaming chats at once, on one `relay serve` with SQLite or on two with PostgreSQL.

Usage: benchmarks/run chats [COUNT] [SECONDS] [URL of an empty PostgreSQL database]

The model writes 50 chunks, ten a second. The same clients first talk to it directly, and what the
first token takes beyond that is Relay's delay. Clients, model and servers share the machine.
"""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import instant


async def direct(session: aiohttp.ClientSession, url: str, wait: float) -> float:
    await asyncio.sleep(wait)
    began, body = time.perf_counter(), {"messages": [{"content": "Hi"}]}
    async with session.post(f"{url}/chat/completions", json=body) as response:
        await response.content.readline()
        first = time.perf_counter() - began
        await response.read()
    return first


async def relayed(session: aiohttp.ClientSession, path: str, to: str, wait: float) -> float:
    """Fails unless the prose that was streamed and the messages that were stored are whole."""
    async with session.get(f"{path}/events") as stream:
        await asyncio.sleep(wait)
        began, first, prose = time.perf_counter(), None, ""
        sending = asyncio.ensure_future(
            session.post(f"{to}/messages", json={"text": "Hi", "wait": False})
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


def cpu_seconds(servers: dict[str, int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in servers.values()]
    return sum(int(n) for stat in stats for n in stat.split()[11:13]) / os.sysconf("SC_CLK_TCK")


async def compare(model: str, servers: dict[str, int], chats: int, over: int) -> None:
    """`servers` has each one's process id by its address."""
    urls = [f"{server}api/conversations" for server in servers]
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        headers={"Authorization": "Bearer key"},
        raise_for_status=True,
        timeout=aiohttp.ClientTimeout(total=900),
    ) as session:

        async def new(n: int) -> tuple[str, str]:
            """Where it is followed, and where it is sent: half of the time to another replica."""
            async with session.post(urls[0]) as response:
                key = (await response.json())["id"]
            return f"{urls[n % len(urls)]}/{key}", f"{urls[n // 2 % len(urls)]}/{key}"

        await asyncio.gather(*[relayed(session, *await new(n), 0) for n in range(4)])
        for count, seconds in ((1, 0), (chats, over)):
            waits = [2 + seconds * n / count for n in range(count)]
            base = await asyncio.gather(*(direct(session, model, wait) for wait in waits))
            paths = [await new(n) for n in range(count)]
            before = cpu_seconds(servers)
            ends = await asyncio.gather(
                *(relayed(session, *path, wait) for path, wait in zip(paths, waits, strict=True)),
                return_exceptions=True,
            )
            cpu = (cpu_seconds(servers) - before) / count * 1000
            added = sorted(end - statistics.median(base) for end in ends if isinstance(end, float))
            print(f"{count} begun over {seconds} s: {count - len(added)} failed; first token:")
            median, worst = statistics.median(added) * 1000, added[-1] * 1000
            print(f"  median {median:.0f} ms, worst {worst:.0f} ms")
            print(f"  {cpu:.1f} ms of CPU a chat; load {os.getloadavg()[0]:.1f}", flush=True)


def main(chats: str = "500", seconds: str = "5", database: str = "") -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:
        address = stack.enter_context(instant.serving(pause=0.1))
        home = stack.enter_context(tempfile.TemporaryDirectory())
        command = [sys.executable, "-m", "relay", "serve", "--port", "0"]
        command += ["-m", "m", "--base-url", address]
        command += ["--database", database] if database else []
        environ = {**os.environ, "RELAY_HOME": home, "RELAY_API_KEY": "key"}
        servers = {}
        for _ in range(2 if database else 1):
            process = subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.terminate)
            assert process.stdout
            servers[process.stdout.readline().split()[1]] = process.pid
        asyncio.run(compare(address, servers, int(chats), int(seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
