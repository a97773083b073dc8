"""`relay eval`, and the grammar."""

import json
import re

import pytest

from relay import Assistant, Limits, Profile
from relay.evaluation.cases import Case, expectations, judge
from relay.evaluation.report import rate
from relay.testing import ScriptedModel
from tests.support import chat_server, cli, manifest

MILK = "!tasks add-task name=Milk"
ANY = {"command": "tasks add-task", "arguments": {"name": []}, "optional": ["due"]}


async def test_a_run_is_judged_sends_nothing_and_resumes(serve, tmp_path):
    cases = [("Milk", [MILK]), ("Hi", []), ("Tea", [ANY]), ("Today", ["!tasks list-tasks"])]
    lines = (json.dumps({"ask": ask, "calls": calls}) for ask, calls in cases)
    (tmp_path / "cases.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines), "utf-8")
    # The script ends after two replies, as if the server had gone down.
    replies = [f"{MILK}\nDone, and more that is never read", "!tasks delete-task 1"]

    async def model(request):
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
def test_judging(load, said, expected, verdict):
    relay = load("tasks")
    wanted = expectations(Case(ask="x", calls=expected), relay._catalog, Limits())
    assert judge(relay.parse(said), wanted) == verdict


def test_the_interval_is_wilsons():
    assert rate(8, 10) == pytest.approx((0.8, 0.490, 0.943), abs=0.001)


@pytest.mark.parametrize(
    ("dialect", "field"),
    [("llama.cpp", "grammar"), ("vllm", "structured_outputs"), ("sglang", "ebnf")],
)
async def test_a_grammar_goes_where_its_server_wants_it(load, dialect, field):
    model = ScriptedModel("Hi.", profile=Profile(dialect=dialect, grammar=True))
    await Assistant(model, load("tasks")).ask("Hi")
    [(name, grammar)] = model.options[0].items()
    assert (name, '"!tasks add-task" (gap ("due=") value)* (gap "name="' in str(grammar)) == (
        field,
        True,
    )


async def test_a_model_that_repeats_a_call_is_held_to_words(load):
    model = ScriptedModel("!api go", "!api go", "Fine.", profile=Profile(dialect="llama.cpp"))
    assert (await Assistant(model, load(manifest())).ask("Go")).text == "Fine."
    assert ["grammar" in options for options in model.options] == [False, False, True]
    assert model.requests[2] == model.requests[1]


async def test_lessons_stand_in_for_missing_examples(load):
    profile = Profile(dialect="llama.cpp", small=True, call_bias=-1)
    model = ScriptedModel("Hi.", "Hi.", profile=profile)
    for relay in (load(manifest()), load("tasks")):
        await Assistant(model, relay).ask("Hello")
    (system, *lessons, asked), _ = model.requests
    assert ("!api go" in system["content"], asked["content"][:13]) == (False, "# api\n!api go")
    assert [message["role"] for message in lessons] == ["user", "assistant"] * (len(lessons) // 2)
    assert model.options == [{"logit_bias": [["!", -1]]}, {}]


async def test_a_small_model_must_look_an_id_up(load):
    script = "!tasks complete-task id=1", "!tasks list-tasks", "!tasks complete-task id=1", "Done."
    model, relay = ScriptedModel(*script, profile=Profile(small=True)), load("tasks")
    await relay.execute("!tasks add-task name=Tea", approve=True)
    turn = await Assistant(model, relay).ask("I had my tea", approve=True)
    assert [result.status for result in turn.results] == ["invalid", "ok", "ok"]
    assert "Now call !tasks complete-task" in model.requests[2][-1]["content"]
