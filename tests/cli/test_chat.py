"""`relay chat`."""

import asyncio
import sys

import pexpect

from tests.support import chat_server
from tests.support.commands import cli

ADD = '!tasks add-task name="Buy milk"'


async def test_chat_keeps_results_apart_from_the_rest(serve):
    url = await serve(chat_server(ADD, ADD, "Added."))
    options = ("chat", "--model", "m", "--base-url", url, "Buy milk")
    unanswered = await cli(*options)
    assert unanswered.code == 1
    assert unanswered.out == ""
    done = await cli(*options, stdin="y\n")
    assert done.code == 0
    assert done.out == "Added.\n"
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


async def test_the_terminal_resumes_a_paused_turn_and_keeps_permissions(serve):
    add = "!tasks add-task name=Tea"
    options = (
        "chat",
        "--model",
        "m",
        "--base-url",
        await serve(chat_server(add, "Added.", add, "Again.")),
    )
    assert (await cli(*options, "Buy tea")).code == 1
    assert (await cli(*options, "--resume", "last", stdin="a\n")).out == "Added.\n"
    assert (await cli(*options, "More tea")).out == "Again.\n"
    assert (await cli("history", "buy")).out.endswith("Buy tea\n")
    key = (await cli("permissions")).out.split()[0]
    assert (await cli("permissions", "--withdraw", key)).out == ""
