import gc
import os
import socket
import sys
import uuid
from contextlib import AsyncExitStack

import httpx
import psycopg
import pytest
import respx
from aiohttp import web
from hypothesis import settings
from playwright.async_api import async_playwright, expect

from relay import Relay
from relay.models.embedding.choice import chosen_embedder
from relay.service.config import Config
from relay.service.installation import Installation
from relay.testing import ScriptedModel
from relay.web import create_app
from relay.web.app import build_app
from tests.support import FIXTURES, KEY, OWNER, ROOT, chat_server, free_port, manifest, services
from tests.support.asking_server import AskingServer
from tests.support.commands import succeed
from tests.support.mcp_gateway import McpGateway
from tests.support.model_server import ModelServer
from tests.support.processes import Process
from tests.support.search_model import write_search_model
from tests.support.tool_server import ToolServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=20_000)

BROWSER_FEATURES_OFF = [
    # Each context would draw an address bar, at more cost than the page under test.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    # This list replaces Playwright's, so these repeat what it needs and what would call out.
    *("DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding", "AimEnabled"),
    *("MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"),
]


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="also use a real model and real services")


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as the tests of servers spend much of their time waiting."""
    return (yield) + 1


def pytest_collection_modifyitems(config, items):
    # The slow ones go first, so that no worker is left with them at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("real", "service", "web"))
    if not config.getoption("--real"):
        for item in (item for item in items if "real" in item.keywords):
            item.add_marker(pytest.mark.skip(reason="needs a real model or service; pass --real"))


def pytest_collection_finish():
    gc.freeze()  # What was imported stays, and need not be searched for garbage again and again.


@pytest.fixture(scope="session")
def closed_port():
    """Held but not listened on, so that nothing else can come to answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, closed_port):
    """No test sees the developer's own configuration, keys or Ollama."""
    for name in list(os.environ):
        if name.startswith(("RELAY_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RELAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RELAY_SEARCH_MODEL", "off")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    # A process that a test starts gets this checkout, and compiles it only once.
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def search_model(tmp_path, monkeypatch):
    """The folder of a tiny search model, which is the chosen one."""
    folder = write_search_model(tmp_path / "model")
    monkeypatch.setenv("RELAY_SEARCH_MODEL", str(folder))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: tmp_path / "cache")
    monkeypatch.setattr("relay.models.embedding.embedder._GRACE_SECONDS", 60)
    return folder


@pytest.fixture
def loaded_search_model(search_model):
    chosen_embedder().start(lambda: None).result()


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
def backend():
    """What `load` makes of a manifest. `both_backends` gives it each value in turn."""
    return "http"


@pytest.fixture
async def load(api, backend):
    gateway = McpGateway(api.async_handler)
    async with AsyncExitStack() as stack:

        def load(*sources, **options):
            if backend == "http":
                transport = httpx.MockTransport(api.async_handler)
                return Relay.load(*sources, transport=transport, **options)
            transport = httpx.MockTransport(gateway.handle)
            relay = Relay.load(*map(gateway.converted, sources), transport=transport, **options)
            return stack.push_async_exit(relay)

        yield load


@pytest.fixture
def tool_server():
    with ToolServer().running() as server:
        yield server


@pytest.fixture
def relay(load):
    return load(FIXTURES / "tasks.json", FIXTURES / "notes.json")


@pytest.fixture
def exchange(load, api):
    """Runs one call of `manifest(**command)`, which the API answers with these replies."""

    async def exchange(*replies, line="!api go", budget=None, **command):
        api["all"].mock(side_effect=replies[0] if callable(replies[0]) else list(replies))
        return await load(manifest(**command), budget=budget).execute(line, approve=True)

    return exchange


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
async def inn():
    async with AskingServer().running() as server:
        yield server


@pytest.fixture
def model_server(serve):
    async def model_server(*replies, **options):
        server = ModelServer(list(replies), **options)
        server.url = f"{await serve(server.handle)}/v1"
        return server

    return model_server


@pytest.fixture
async def connect():
    """A client of an app in this process, with a scripted model."""
    opened = []

    async def connect(*replies, plugins=(), model=None, **options):
        app = create_app(*plugins, model=model or ScriptedModel(*replies), api_key=KEY, **options)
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
async def team():
    """An app with these options. `team(...)` returns a function that adds and signs in a user."""
    async with AsyncExitStack() as stack:

        async def team(*replies, **options):
            app = build_app(Config(**options), KEY, ScriptedModel(*replies))
            await stack.enter_async_context(app.router.lifespan_context(app))
            store = ("--database", options["database"]) if "database" in options else ()

            async def client_of(name):
                key = KEY
                if name != "owner":
                    key = (await succeed("user", "add", name, *store)).out.strip()
                return httpx.AsyncClient(
                    transport=httpx.ASGITransport(app),
                    base_url="http://localhost/api",
                    headers={"Authorization": f"Bearer {key}"},
                )

            return client_of

        yield team


@pytest.fixture
async def installation():
    """Opens an installation, for the facts that no command or route shows."""
    async with AsyncExitStack() as stack:

        async def installation(database=None, model=None):
            opened = Installation(Config(database=database), model=model)
            return await stack.enter_async_context(opened)

        yield installation


@pytest.fixture
def workspace(installation):
    async def workspace(database=None, user="owner", model=None):
        return (await installation(database, model)).workspace(user)

    return workspace


@pytest.fixture
async def spawn(tmp_path_factory):
    """Starts a command as a process, which ends with the test."""
    processes = []

    def spawn(*arguments, module="relay", fresh=False, **environ):
        folder = tmp_path_factory.mktemp("process")
        processes.append(Process(folder, arguments, environ, module=module, fresh=fresh))
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
    for process in processes:
        await process.wait()
        sys.stderr.write(process.err)  # For the report of a failure.


@pytest.fixture
def launch(spawn):
    """Starts `relay serve` as a process, on the same port each time unless it is given one."""
    usual = free_port()

    async def launch(*arguments, port=usual, **options):
        process = spawn("serve", "--port", port, *arguments, **{"RELAY_API_KEY": KEY, **options})
        process.link = (await process.first_line()).removeprefix("Open ")
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        assert process.link.startswith(process.url)
        return process

    return launch


@pytest.fixture(scope="session")
async def browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=services.program(os.environ.get("CHROMIUM", "chromium")),
            args=[
                "--disable-gpu",
                "--disable-quic",
                f"--disable-features={','.join(BROWSER_FEATURES_OFF)}",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        yield browser
        await browser.close()


@pytest.fixture
async def page(browser):
    """In a new context. Fails if a script throws, or if anything is asked of another host."""
    async with await browser.new_context(reduced_motion="reduce") as context:
        page, problems = await context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1") or problems.append(r.url))
        yield page
    assert problems == []


@pytest.fixture
def visit(page, launch, serve):
    async def visit(*replies, options=(), seen=None):
        model = await serve(chat_server(*replies, seen=seen))
        server = await launch("--model", "m", "--base-url", model, *options, RELAY_API_KEY="")
        await page.goto(server.link)
        await expect(page.get_by_label("Message", exact=True)).to_be_focused()

    return visit
