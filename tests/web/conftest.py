import asyncio
import os
import sys

import httpx
import pytest

from relay.testing import ScriptedModel
from relay.web import create_app
from tests.support import ROOT, free_port

KEY = "the-owners-key"
OWNER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
async def connect():
    """A client of an app in this process, with a scripted model."""
    opened = []

    async def connect(*replies, plugins=(), **options):
        app = create_app(*plugins, model=ScriptedModel(*replies), api_key=KEY, **options)
        lifespan = app.router.lifespan_context(app)
        await lifespan.__aenter__()
        opened.append(lifespan)
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost/api", headers=OWNER
        )

    yield connect
    for lifespan in opened:
        await lifespan.__aexit__(None, None, None)


@pytest.fixture
async def launch():
    """Starts `relay serve` as a process, always on the same port."""
    processes, port = [], free_port()

    async def launch(*arguments, module="relay", **environ):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", module, "serve", "--port", str(port), *map(str, arguments)),
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "RELAY_API_KEY": KEY, "PYTHONPATH": str(ROOT), **environ},
        )
        processes.append(process)
        process.link = (await process.stdout.readline()).decode().removeprefix("Open ").strip()
        process.url = f"http://127.0.0.1:{port}"
        assert process.link.startswith(process.url)
        return process

    yield launch
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.wait()
