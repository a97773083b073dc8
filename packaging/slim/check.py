"""Run with a bare slim install: it is small, runs the README's plugin, and names missing extras."""

import asyncio
import json
import re
import sys
from importlib.metadata import distributions
from pathlib import Path

from aiohttp import web

from relay import Assistant, Relay, RelayError, RemoteModel

MOST_DISTRIBUTIONS, MOST_BYTES = 25, 60_000_000


async def targets(_: web.Request) -> web.Response:
    target = {"labels": {"job": "backup"}, "health": "down"}
    return web.json_response({"data": {"activeTargets": [target]}})


async def run_plugin(manifest: str) -> None:
    app = web.Application()
    app.router.add_get("/api/v1/targets", targets)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    address = f"127.0.0.1:{runner.addresses[0][1]}"
    async with Relay.load(json.loads(manifest.replace("localhost:9090", address))) as relay:
        assert "!metrics targets" in relay.prompt()
        result = await relay.execute("!metrics targets")
        assert "backup" in relay.render([result]), result
        model = RemoteModel("any", base_url=f"http://{address}/v1")
        turn = await Assistant(model, relay).ask("Hello")
        assert "bang-relay-slim[openai]" in (turn.reason or ""), turn
    await runner.cleanup()


async def error_of_tasks() -> str:
    async with Relay.load("tasks") as relay:
        try:
            return (await relay.execute("!tasks list-tasks")).text
        except RelayError as error:
            return str(error)


count = len(list(distributions()))
size = sum(path.lstat().st_size for path in Path(sys.prefix).rglob("*"))
print(f"bang-relay-slim: {count} distributions, {size / 1e6:.0f} MB")
assert count <= MOST_DISTRIBUTIONS
assert size <= MOST_BYTES
readme = Path(sys.argv[1]).read_text("utf-8")
asyncio.run(run_plugin(re.findall(r"```json\n(.*?)```", readme, re.DOTALL)[0]))
assert "bang-relay-slim[database]" in asyncio.run(error_of_tasks())
