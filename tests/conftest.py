import asyncio
import os
import sys
import uuid

import httpx
import psycopg
import pytest
import respx
from aiohttp import web
from hypothesis import settings
from playwright.async_api import async_playwright, expect

from relay import Relay
from tests.real import services
from tests.support import FIXTURES, KEY, ROOT, free_port

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=20_000)


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="also use a real model and real services")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--real"):
        for item in (item for item in items if "real" in item.keywords):
            item.add_marker(pytest.mark.skip(reason="needs a real model or service; pass --real"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's own configuration."""
    for name in list(os.environ):
        if name.startswith(("RELAY_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RELAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    # Many tests start a process, which would otherwise compile the package each time.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres_server():
    with services.postgres() as url:
        yield url


@pytest.fixture
def postgres(postgres_server):
    name = f"t{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, home):
    """The URL of an empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return f"sqlite:///{home / 'relay.db'}"


@pytest.fixture
def api():
    """Answers `ok` to everything, until a test gives the route `all` another reply."""
    router = respx.Router()
    router.route(name="all").respond(text="ok")
    return router


@pytest.fixture
def load(api):
    def load(*sources, **options):
        return Relay.load(*sources, transport=httpx.MockTransport(api.async_handler), **options)

    return load


@pytest.fixture
def relay(load):
    return load(FIXTURES / "tasks.json", FIXTURES / "notes.json")


@pytest.fixture
async def serve():
    """Starts a loopback server for an aiohttp handler, and returns its address."""
    runners = []

    async def serve(handler):
        app = web.Application(client_max_size=50_000_000)
        app.router.add_route("*", "/{path:.*}", handler)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    yield serve
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
async def launch():
    """Starts `relay serve` as a process, on the same port each time unless it is given one."""
    processes, usual = [], free_port()

    async def launch(*arguments, module="relay", port=usual, stderr=None, **environ):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", module, "serve", "--port", str(port), *map(str, arguments)),
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            env={**os.environ, "RELAY_API_KEY": KEY, "PYTHONPATH": str(ROOT), **environ},
        )
        processes.append(process)
        process.link = (await process.stdout.readline()).decode().removeprefix("Open ").strip()
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        assert process.link.startswith(process.url)
        return process

    yield launch
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.fixture
async def page():
    """Fails if a script throws, or if anything is asked of another host."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=services.program(os.environ.get("CHROMIUM", "chromium")),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page, problems = await browser.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1") or problems.append(r.url))
        yield page
        await browser.close()
    assert problems == []
