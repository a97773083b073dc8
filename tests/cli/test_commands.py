import json
import re

from aiohttp import web

from tests.support import manifest
from tests.support.commands import cli

ADD = '!tasks add-task name="Buy milk"'


async def test_call_sends_a_write_only_with_yes():
    assert (await cli("call", "--dry-run", ADD)).out.endswith('{"name":"Buy milk"}\n')
    refused = await cli("call", ADD)
    assert refused.code == 1
    assert refused.out == ""
    assert "--yes" in refused.err
    assert (await cli("call", "--yes", ADD)).code == 0
    assert (await cli("call", "tasks list-tasks")).out.count("Buy milk") == 1
    assert (await cli("call", "!nope go")).code == 1


async def test_a_new_interpreter_gives_its_streams_and_exit_code(spawn):
    added = await spawn("call", "--yes", ADD, fresh=True).finish()
    assert added.code == 0
    assert "Task 1: Buy milk" in added.out
    assert added.err == ""
    refused = await spawn("check", "missing.json", fresh=True).finish()
    assert refused.code == 1
    assert refused.out == ""
    assert "missing.json" in refused.err


async def test_an_api_cannot_control_the_terminal(serve, tmp_path):
    async def handler(_):
        return web.Response(text="\x1b[2J[red]a\rb")

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(handler))))
    assert (await cli("call", "-p", "api.json", "!api go")).out == "\\x1b[2J[red]a\\rb\n"


async def test_assets_outlive_a_command(tmp_path):
    (tmp_path / "a.txt").write_text("Buy tea")
    added = await cli("call", "-y", "--attach", "a.txt", "!tasks add-task name=asset://a.txt")
    assert "Task 1: Buy tea" in added.out
    attached = await cli("chat", "--attach", "a.txt", "!assets read asset://a.txt")
    handle = re.search(r"asset://\w+", attached.err)[0]
    assert (await cli("save", handle, "-o", "b.txt")).code == 0
    assert attached.out.strip() == "Buy tea"
    assert (tmp_path / "b.txt").read_text() == "Buy tea"
    assert (await cli("save", handle)).code == 1
