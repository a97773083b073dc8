import asyncio
import json
import sys

import pexpect
import pytest
from aiohttp import web

from tests.support import FIXTURES, chat_server, cli, manifest

ADD = '!tasks add-task name="Buy milk"'


async def test_check(tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(manifest(methd="GET"), indent=1))
    done = await cli("check", "bad.json", FIXTURES / "notes.json")
    assert done.code == 1
    assert "bad.json:9: `methd` is not a field; did you mean `method`?" in done.err
    assert "notes.json: ok, 3 command(s); the prompt is" in done.out
    assert "No example, which small models need: search, get, add." in done.err
    assert "may flood the model: search." in done.err
    assert (await cli("check")).code == 2


async def test_call_sends_a_write_only_with_yes():
    assert (await cli("call", "--dry-run", ADD)).out.endswith('{"name":"Buy milk"}\n')
    refused = await cli("call", ADD)
    assert (refused.code, refused.out) == (1, "")
    assert "--yes" in refused.err
    assert (await cli("call", "--yes", ADD)).code == 0
    assert (await cli("call", "tasks list-tasks")).out.count("Buy milk") == 1
    assert (await cli("call", "!nope go")).code == 1


async def test_an_api_cannot_control_the_terminal(serve, tmp_path):
    async def handler(_):
        return web.Response(text="\x1b[2J[red]a\rb")

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(handler))))
    assert (await cli("call", "-p", "api.json", "!api go")).out == "\\x1b[2J[red]a\\rb\n"


async def test_the_configuration_file(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/api.json").write_text(
        json.dumps(manifest("{url}", plugin={"settings": [{"name": "url"}]}))
    )
    text = 'plugin = "api.json"\r\n[settings.api]\r\nurl = "https://a.example"'
    (tmp_path / "conf/relay.toml").write_text(text, "utf-8-sig")
    done = await cli("call", "--config", "conf/relay.toml", "--dry-run", "!api go")
    assert done.out == "GET https://a.example/go\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('modle = "x"', "did you mean `model`"),
        ("[limits]\nstep = 3", "did you mean `steps`"),
        ("[limits]\nsteps = 0", "greater than 0"),
        ("model = x", "line 1"),
    ],
)
async def test_a_faulty_configuration_file(tmp_path, text, words):
    (tmp_path / "relay.toml").write_text(text)
    done = await cli("prompt")
    assert done.code == 1
    assert words in done.err


async def test_chat_keeps_results_apart_from_the_rest(serve):
    url = await serve(chat_server(ADD, ADD, "Added."))
    options = ("chat", "--model", "m", "--base-url", url, "Buy milk")
    unanswered = await cli(*options)
    assert (unanswered.code, unanswered.out) == (1, "")
    done = await cli(*options, stdin="y\n")
    assert (done.code, done.out) == (0, "Added.\n")
    assert ADD in done.err
    assert (await cli("chat", "!tasks list-tasks")).out.count("Buy milk") == 1


async def test_chat_at_a_terminal(serve):
    url = await serve(chat_server(["Once upon", 60.0, "a time"], ADD, "Not added."))

    def person():
        arguments = ["-m", "relay", "chat", "--model", "m", "--base-url", url]
        chat = pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=30)
        for awaited, typed in [
            ("leaves.*>", "A story\r"),
            ("Once upon", "\x03"),
            ("Stopped.*>", "Buy milk\r"),
            ("Send this", "n\r"),
            ("denied.*Not added.*>", "\x04"),
        ]:
            chat.expect(awaited)
            chat.send(typed)
        chat.expect(pexpect.EOF)
        return chat.wait()

    assert await asyncio.to_thread(person) == 0
