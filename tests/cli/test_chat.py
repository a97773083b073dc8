"""`relay chat`."""

import asyncio
import json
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


async def as_json(serve, *replies, arguments=("Go",)):
    url = await serve(chat_server(*replies))
    finished = await cli("chat", "--json", "--model", "m", "--base-url", url, *arguments)
    return finished.code, json.loads(finished.out)


def statuses(report):
    return [call["status"] for call in report["calls"]]


async def test_json_shows_a_failed_call_although_the_exit_status_is_0(serve):
    replies = "!tasks complete-task id=7", "It failed.\x1b\x7f"
    code, report = await as_json(serve, *replies, arguments=("--yes", "Go"))
    assert code == 0
    assert report["status"] == "done"
    assert report["text"] == "It failed.\x1b\x7f"
    assert statuses(report) == ["failed"]


async def test_json_of_a_paused_turn_and_of_its_end(serve):
    code, paused = await as_json(serve, f"!tasks list-tasks\n{ADD}")
    assert code == 1
    assert paused["status"] == "paused"
    assert statuses(paused) == ["ok", "pending"]
    assert "Buy milk" in paused["approval"]["request"]
    options = ("--model", "m", "--base-url", await serve(chat_server("Added.")))
    ended = await cli("chat", "--json", *options, "--resume", paused["conversation"], stdin="y\n")
    assert statuses(json.loads(ended.out)) == ["ok", "ok"]


async def test_json_when_the_model_fails(serve):
    code, report = await as_json(serve, "!tasks list-tasks", [{"error": {"message": "Broken"}}])
    assert code == 1
    assert report["status"] == "model_error"
    assert "Broken" in report["reason"]
    assert statuses(report) == ["ok"]


async def test_json_when_no_turn_begins(serve):
    code, report = await as_json(serve, arguments=("--attach", "missing.txt", "Go"))
    assert code == 1
    assert report["status"] == "error"
    assert "missing.txt" in report["reason"]


async def test_json_of_a_typed_call(serve):
    _, report = await as_json(serve, arguments=("!tasks list-tasks",))
    assert "No tasks" in report["text"]


async def test_json_has_the_calls_of_an_inner_assistant(serve, tmp_path):
    keeper = {"name": "keeper", "plugins": ["tasks"], "asPlugin": True}
    (tmp_path / "keeper.json").write_text(json.dumps(keeper))
    replies = '!keeper ask request="List"', "!tasks list-tasks due=never", "No.", "No."
    _, report = await as_json(serve, *replies, arguments=("-p", "tasks", "-p", "keeper.json", "Go"))
    assert statuses(report["calls"][0]) == ["invalid"]


async def test_json_needs_a_message():
    assert (await cli("chat", "--json")).code == 2
