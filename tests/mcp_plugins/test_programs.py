"""Who may start a program, what the program gets, and what happens when it fails."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from relay import Caller, Limits, Relay
from relay.service.plugins import listed_servers
from tests.mcp_plugins.conftest import READ, until
from tests.support import manifest
from tests.support.commands import cli, succeed
from tests.support.routes import client_of, say
from tests.support.tool_server import is_running, write_servers


def python(code):
    return {"command": sys.executable, "args": ["-SIc", code]}


def project(shop, *args):
    write_servers(shop=shop.program(*args))
    Path("relay.toml").write_text('plugins = ["mcp.json"]')


async def test_a_program_gets_a_minimal_environment_and_its_own(opened, shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    Path("work").mkdir()
    opened(shop=shop.program("a b", "$HOME;", env={"MODE": "test"}, cwd="work"))
    [program] = shop.programs
    usual = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
    assert program["env"].keys() - usual == {"MODE"}
    assert program["args"] == ["a b", "$HOME;"]
    assert program["cwd"] == str(Path("work").resolve())


async def test_a_program_starts_on_first_use_and_ends_with_relay(shop):
    async with Relay.load(write_servers(shop=shop.program())) as relay:
        assert not any(map(is_running, shop.programs))
        await asyncio.gather(*(relay.execute("!shop find") for _ in range(5)))
        assert sum(map(is_running, shop.programs)) == 1
    assert not any(map(is_running, shop.programs))


async def test_a_known_server_is_not_started_for_the_prompt(shop):
    path = write_servers(shop=shop.program())
    await succeed("check", path)
    assert shop.programs == []
    first = await succeed("prompt", "-p", path)
    assert (await succeed("prompt", "-p", path)).out == first.out
    assert len(shop.programs) == 1


async def test_a_relay_outlives_an_event_loop(shop):
    relay = Relay.load(write_servers(shop=shop.program()))
    for _ in range(2):
        assert (await asyncio.to_thread(asyncio.run, relay.execute("!shop find"))).text == "Tea"
    await relay.__aexit__()
    await until(lambda: not any(map(is_running, shop.programs)))


async def test_a_program_ends_when_the_server_is_stopped(launch, shop, model_server):
    path, model = write_servers(shop=shop.program()), await model_server()
    server = await launch("-p", path, "--model", "m", "--base-url", model.url)
    async with client_of(server) as client:
        assert (await say(client, "!shop find"))["text"] == "Tea"
    server.terminate()
    await server.wait()
    assert not any(map(is_running, shop.programs))


async def test_users_share_no_program(opened, shop):
    relay = opened(shop=shop.program())
    for user in ("ada", "bo", "ada"):
        await relay.execute("!shop find", caller=Caller(user=user))
    assert sum(map(is_running, shop.programs)) == 2


async def test_a_program_that_crashed_between_calls_is_restarted(opened, shop):
    relay = opened(shop=shop.program())
    await relay.execute("!shop find")
    os.kill(shop.programs[-1]["pid"], signal.SIGKILL)
    await until(lambda: not is_running(shop.programs[-1]))
    await asyncio.sleep(0.1)
    assert (await relay.execute("!shop order 1", approve=True)).text == "Ordered"


@pytest.mark.parametrize(("hints", "status"), [(None, "unknown"), (READ, "failed")])
async def test_a_crash_in_a_call_is_quoted_and_the_call_not_repeated(opened, shop, hints, status):
    shop.tool("go", lambda: os.kill(shop.programs[-1]["pid"], signal.SIGKILL) or "", hints=hints)
    relay = opened(shop=shop.program(env={"STDERR": "Out of tea"}))
    result = await relay.execute("!shop go", approve=True)
    assert result.status == status
    assert "The MCP server shop ended" in result.text
    assert "Out of tea" in result.text
    assert (await relay.execute("!shop find")).text == "Tea"
    assert [name for name, _ in shop.calls] == ["go", "find"]


@pytest.mark.parametrize("noise", ["Welcome!\n", '{"level": 30}\n[1]\n\n', "caf\udce9\n"])
async def test_noise_is_ignored(shop, noise, monkeypatch):
    monkeypatch.setenv("NOISE", noise)
    env = {"STDOUT": "${NOISE}", "STDERR": "log\n" * 25_000}
    finished = await succeed("call", "-p", write_servers(shop=shop.program(env=env)), "shop find")
    assert finished.out == "Tea\n"
    assert finished.err == ""


@pytest.fixture(params=["missing", "crashing", "silent", "closed port", "no folder", "no variable"])
def broken(request, closed_port):
    """Its entry, and what the message says."""
    hanging = "import sys; print('Waiting for a lock', file=sys.stderr); sys.stdin.read()"
    return {
        "missing": ({"command": "./no-such"}, "`./no-such` was not found"),
        "crashing": (python("raise SystemExit('x' * 9000 + ' No licence')"), "x No licence"),
        "silent": (python(hanging), "Waiting for a lock"),
        "closed port": ({"url": f"http://127.0.0.1:{closed_port}/mcp"}, "Could not connect"),
        "no folder": (python("") | {"cwd": "gone"}, "`cwd`"),
        "no variable": ({"command": "${GONE}"}, "GONE"),
    }[request.param]


async def test_a_broken_server_affects_only_its_plugin_in_the_library(opened, shop, broken):
    entry, words = broken
    relay = opened({"limits": Limits(timeout=1.5)}, bad=entry, shop=shop.program())
    assert (await relay.execute("!shop find")).text == "Tea"
    result = await relay.execute("!bad anything")
    assert "MCP server bad" in result.text
    assert words in result.text
    assert len(result.text) < 1000


async def test_a_broken_server_affects_only_its_plugin_in_the_terminal(shop, broken):
    entry, words = broken
    Path("relay.toml").write_text("limits.timeout = 1.5")
    finished = await succeed(
        "call", "-p", write_servers(bad=entry, shop=shop.program()), "shop find"
    )
    assert finished.out == "Tea\n"
    assert "MCP server bad" in finished.err
    assert words in finished.err


async def test_a_server_that_was_too_slow_once_is_waited_for_on_request(shop, monkeypatch):
    monkeypatch.setattr(listed_servers, "_PATIENCE_SECONDS", 0)
    program = shop.program()
    script = 'test -e ready && exec "$@"; cat >/dev/null'
    args = ["-c", script, "sh", program["command"], *program["args"]]
    options = "-p", write_servers(shop={"command": "sh", "args": args})
    Path("relay.toml").write_text("limits.timeout = 0.2")
    assert "did not answer" in (await cli("call", *options, "shop find")).out
    Path("relay.toml").unlink()
    assert "relay accept shop" in (await cli("call", *options, "shop find")).out
    Path("ready").touch()
    await succeed("accept", *options, "shop", "--yes")
    assert (await succeed("call", *options, "shop find")).out == "Tea\n"


async def test_a_slow_call_holds_up_no_other(opened, shop):
    shop.tool("wait", lambda: asyncio.sleep(60), hints=READ)
    relay = opened(shop=shop.program())
    waiting = asyncio.create_task(relay.execute("!shop wait"))
    await until(lambda: shop.calls)
    assert (await relay.execute("!shop find")).text == "Tea"
    waiting.cancel()


async def test_a_folders_relay_toml_starts_nothing_without_a_yes(shop):
    project(shop)
    assert "relay accept shop" in (await cli("call", "--yes", "shop find")).out
    asked = await cli("accept", "shop", stdin="n\n")
    assert "stdio_bridge.py" in asked.err
    assert shop.programs == []


async def test_a_yes_is_remembered_for_that_exact_command(shop):
    project(shop)
    await succeed("accept", "shop", stdin="y\n")
    assert (await succeed("call", "shop find")).out == "Tea\n"
    project(shop, "--other")
    assert "relay accept shop" in (await cli("call", "shop find")).out


async def test_a_yes_does_not_pass_to_another_folder(shop, monkeypatch):
    """What a command such as `python -m server` runs depends on the folder."""
    project(shop)
    await succeed("accept", "shop", "--yes")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path("relay.toml").write_text('plugins = ["../mcp.json"]')
    assert "relay accept shop" in (await cli("call", "shop find")).out


async def test_a_folders_relay_toml_sends_no_variable_without_a_yes(shop):
    write_servers(shop={"url": f"{shop.origin}/mcp", "headers": {"X": "${MINE}"}})
    Path("relay.toml").write_text('plugins = ["mcp.json"]')
    await cli("call", "shop find", MINE="sesame")
    assert shop.headers == []


async def test_the_relay_toml_in_the_data_folder_needs_no_yes(shop, home):
    write_servers(home / "mcp.json", shop=shop.program())
    (home / "relay.toml").write_text('plugins = ["mcp.json"]')
    assert (await succeed("call", "shop find")).out == "Tea\n"


@pytest.mark.parametrize(
    "arguments",
    [("prompt", "-p", "found"), ("publish", "found/mcp.json", "--to", "repo"), ("check", "found")],
)
async def test_a_list_that_was_not_named_never_runs(shop, arguments):
    write_servers("found/mcp.json", shop=shop.program())
    assert "list of MCP servers" in (await cli(*arguments)).err
    assert shop.programs == []


async def test_what_is_pasted_never_runs(connect, shop):
    client = await connect()
    for document in ({"mcpServers": {"a": shop.program()}}, manifest(plugin=shop.program())):
        body = {"manifest": json.dumps(document)}
        assert (await client.post("/plugins", json=body)).is_client_error
        await client.post("/drafts/call", json={**body, "call": "!a find"})
    assert shop.programs == []


async def test_a_server_that_was_too_slow_twice_is_no_longer_waited_for(shop, monkeypatch):
    options = "-p", write_servers(bad=python("import sys; sys.stdin.read()"), shop=shop.program())
    await succeed("call", "-p", write_servers("own.json", shop=shop.program()), "shop find")
    Path("relay.toml").write_text("limits.timeout = 0.2")
    await succeed("prompt", *options)
    Path("relay.toml").write_text("limits.timeout = 600")
    monkeypatch.setattr(listed_servers, "_PATIENCE_SECONDS", 0)
    await succeed("prompt", *options)
    monkeypatch.setattr(listed_servers, "_PATIENCE_SECONDS", 600)
    async with asyncio.timeout(60):
        assert (await succeed("call", *options, "shop find")).out == "Tea\n"


async def test_a_server_without_tools_says_so(opened, tool_server):
    relay = opened(api=tool_server.program())
    assert (await relay.execute("!api go")).text == "The MCP server api has no tools."


async def test_a_manifest_without_tools_says_how_to_get_them(load):
    relay = load(manifest(plugin={"mcp": "http", "commands": []}))
    assert "`relay accept api`" in (await relay.execute("!api go")).text
