"""`relay eval`."""

import json
import re

import pytest

from relay.evaluation.report import rate
from tests.support import chat_server
from tests.support.commands import cli

MILK = "!tasks add-task name=Milk"
ANY = {"command": "tasks add-task", "arguments": {"name": []}, "optional": ["due"]}


async def test_a_run_is_judged_sends_nothing_and_resumes(serve, tmp_path):
    cases = [("Milk", [MILK]), ("Hi", []), ("Tea", [ANY]), ("Today", ["!tasks list-tasks"])]
    lines = (json.dumps({"ask": ask, "calls": calls}) for ask, calls in cases)
    (tmp_path / "cases.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines), "utf-8")
    # The script ends after two replies, as if the server had gone down.
    replies = [f"{MILK}\nDone, and more that is never read", "!tasks delete-task 1"]

    async def model(request):
        if request.method == "GET":
            return await chat_server()(request)
        return await chat_server(replies.pop(0) if replies else [{"error": "down"}])(request)

    command = "eval", "cases.jsonl", "--model", "m", "--base-url", await serve(model)
    assert (await cli(*command)).code == 1
    replies += ["!tasks add-task nam=Tea", "!tasks add-task name=Tea due=today", "Nothing."]
    report = json.loads((await cli(*command, "--json")).out)
    verdicts = [(case["verdict"], case["repaired"]) for case in report["cases"]]
    assert verdicts == [("right", False), ("wrong", False), ("right", True), ("missed", False)]
    assert re.search(r"right +50% +\(15% to 85%\)", (await cli(*command)).out)
    assert "No tasks" in (await cli("call", "tasks list-tasks due=any")).out


async def test_native_calls_are_judged_alike(serve, tmp_path):
    function = {"name": "tasks__add-task", "arguments": '{"name": "milk."}'}
    model = await serve(
        chat_server([{"choices": [{"delta": {"tool_calls": [{"function": function}]}}]}])
    )
    (tmp_path / "c.jsonl").write_text(json.dumps({"ask": "Milk", "calls": [MILK]}))
    run = await cli("eval", "c.jsonl", "--calls", "native", "--model", "m", "--base-url", model)
    assert re.search("right +100%", run.out)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"ask": "x"}', "c.jsonl:2: `calls`"),
        ('{"ask": "x", "calls": ["!tasks ad-task"]}', "c.jsonl:2: `ad-task` is not a command"),
        ('{"ask": "x", "calls": ["!tasks list-tasks when=1"]}', "`when` is not an argument"),
    ],
)
async def test_faulty_cases_are_named_before_any_model_runs(tmp_path, line, words):
    (tmp_path / "c.jsonl").write_text('{"ask": "Hi", "calls": []}\n' + line)
    assert words in (await cli("eval", "c.jsonl")).err


@pytest.mark.parametrize(
    ("said", "expected", "verdict"),
    [
        ("!tasks list-tasks limit=5", ["!tasks list-tasks"], "right"),
        ("!tasks list-tasks", ["!tasks list-tasks limit=5"], "right"),
        ("!tasks list-tasks limit=3", ["!tasks list-tasks"], "wrong"),
        (f"{MILK} due=today", [MILK], "wrong"),
        (f"{MILK}\n!tasks add-task name=Tea", [ANY, MILK], "right"),
        (f"{MILK}\n{MILK}", [MILK], "wrong"),
    ],
)
async def test_judging(serve, tmp_path, said, expected, verdict):
    (tmp_path / "c.jsonl").write_text(json.dumps({"ask": "x", "calls": expected}))
    model = await serve(chat_server(said))
    run = await cli("eval", "c.jsonl", "--json", "--model", "m", "--base-url", model)
    [case] = json.loads(run.out)["cases"]
    assert case["verdict"] == verdict


def test_the_interval_is_wilsons():
    assert rate(8, 10) == pytest.approx((0.8, 0.490, 0.943), abs=0.001)
