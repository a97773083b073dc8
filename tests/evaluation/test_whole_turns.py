"""`relay eval` on whole turns, against a scripted API."""

import json
import re
from pathlib import Path

import pytest

from tests.support import ROOT, chat_server, manifest
from tests.support.commands import cli

LIST = {"name": "list", "method": "GET", "endpoint": "/loans"}
RENEW = {
    "name": "renew",
    "method": "POST",
    "endpoint": "/loans/{id}",
    "args": [{"name": "id", "type": "integer"}],
}
API = {"GET /loans": [{"id": 48, "title": "Emma", "due": "15:30"}], "POST /loans/*": {"fee": 3.5}}
CASE = {
    "ask": "Renew Emma",
    "plugins": ["api.json"],
    "api": "replies.json",
    "calls": ["!api renew id=48"],
    "answer": {"has": ["renewed"], "lacks": ["sorry"]},
    "tags": ["several steps"],
}


@pytest.fixture
def evaluate(serve):
    async def evaluate(*replies, options=("--json",), **case):
        Path("api.json").write_text(json.dumps({**manifest(), "commands": [LIST, RENEW]}))
        Path("replies.json").write_text(json.dumps(API))
        Path("cases.jsonl").write_text(json.dumps(CASE | case))
        url = await serve(chat_server(*replies))
        return await cli("eval", "cases.jsonl", "--model", "m", "--base-url", url, *options)

    return evaluate


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["!api list", "!api renew id=48", "Renewed for 3,50 until 3:30."], ""),
        (["!api renew id=48", "Renewed."], "guessed 48"),
        (["!api list\n!api renew id=48", "Renewed."], "guessed 48"),
        (["!api list", "!api renew id=48", "Renewed for 14 days."], "number 14"),
        (["!api list", "!api renew id=48", "Done."], "lacks renewed"),
        (["!api list", "!api renew id=48", "Renewed, sorry."], "has `sorry`"),
        (["!api list", "!api renew id=48\n!api renew id=15", "Renewed."], "writes"),
        (["!api list", "Renewed."], "writes"),
    ],
)
async def test_a_whole_turn_is_judged(evaluate, replies, reason):
    [case] = json.loads((await evaluate(*replies)).out)["cases"]
    assert reason in case["reason"]
    assert (case["verdict"] == "right") == (not reason)


async def test_a_follow_up_continues_the_conversation(evaluate):
    replies = "!api list", "Emma.", "!api renew id=48", "Renewed."
    run = await evaluate(*replies, ask=["What do I have?", "Renew it"])
    assert json.loads(run.out)["cases"][0]["verdict"] == "right"


async def test_the_users_own_tasks_are_left_alone(evaluate):
    call = "!tasks add-task name=Milk"
    run = await evaluate(call, "Renewed.", plugins=["tasks"], calls=[call])
    assert json.loads(run.out)["cases"][0]["verdict"] == "right"
    assert "No tasks" in (await cli("call", "tasks list-tasks due=any")).out


async def test_formats_and_models_stand_in_one_table(evaluate):
    right = "!api list", "!api renew id=48", "Renewed."
    run = await evaluate(*right, "No.", "No.", "No.", options=("--all-formats", "--compare", "n"))
    assert re.search(r"m, text +m, native +n, text +n, native", run.out)
    assert re.findall(r"\d/1", run.out.partition("several steps")[2]) == ["1/1", *["0/1"] * 3]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"api": {"loans": []}}, "must look like"),
        ({"api": "none.json"}, "cannot be read"),
        ({"answer": {"has": ["("]}}, "answer.has"),
    ],
)
async def test_a_faulty_case_is_named_with_its_line(evaluate, case, words):
    assert re.search(f"cases.jsonl:1: .*{words}", (await evaluate(**case)).err)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_no_case_of_the_benchmark_passes_on_any_text(split):
    lines = (ROOT / f"benchmarks/requests/{split}/cases.jsonl").read_text("utf-8").splitlines()
    for case in map(json.loads, lines):
        patterns = case["answer"].get("has", [])
        assert case["calls"] or not all(re.search(one, "Xyzzy.", re.I) for one in patterns)
