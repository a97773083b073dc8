"""The grammar, and the other help for small models."""

import pytest

from relay import Assistant, Profile
from relay.testing import ScriptedModel
from tests.support import manifest

SMALL = Profile(small=True)


def transcript(chat):
    return "".join(f"{message['content']}\n" for message in chat)


@pytest.mark.parametrize(
    ("dialect", "field"),
    [("llama.cpp", "grammar"), ("vllm", "structured_outputs"), ("sglang", "ebnf")],
)
async def test_a_grammar_goes_where_its_server_wants_it(load, dialect, field):
    model = ScriptedModel("Hi.", profile=Profile(dialect=dialect, grammar=True))
    await Assistant(model, load("tasks")).ask("Hi")
    [(name, grammar)] = model.options[0].items()
    assert name == field
    assert '"!tasks add-task" (gap ("due=" value))* (gap "name="' in str(grammar)


async def test_a_model_that_repeats_a_call_is_held_to_words(load):
    model = ScriptedModel("!api go", "!api go", "Fine.", profile=Profile(dialect="llama.cpp"))
    assert (await Assistant(model, load(manifest())).ask("Go")).text == "Fine."
    assert ["grammar" in options for options in model.options] == [False, False, True]
    assert model.requests[2] == model.requests[1]


async def test_lessons_stand_in_for_missing_examples(load):
    profile = Profile(dialect="llama.cpp", small=True, call_bias=-1)
    model = ScriptedModel("Hi.", "Hi.", profile=profile)
    for relay in (load(manifest()), load("tasks")):
        await Assistant(model, relay).ask("Hello?")
    (system, *lessons, asked), _ = model.requests
    assert "!api go" not in system["content"]
    assert asked["content"][:13] == "# api\n!api go"
    assert [message["role"] for message in lessons] == ["user", "assistant"] * (len(lessons) // 2)
    assert model.options == [{"logit_bias": [["!", -1]]}, {}]


def described(**descriptions):
    commands = [
        {"name": name, "description": text, "method": "GET", "endpoint": "/"}
        for name, text in descriptions.items()
    ]
    commands[0]["args"] = [{"name": "radius", "type": "number", "required": True}]
    return {**manifest(), "commands": commands}


@pytest.mark.parametrize(
    ("ask", "bias"),
    [
        ("The area of a circle of radius 4", 0),
        ("The area of a circle of radius four", 0),
        ("The area of a circle", -1),
        ("The area of a circle: 1, 2, 3, 4, 5 or 6", 4),
        ("Name 3 poets", -2),
        ("Name a poet", -3),
    ],
)
async def test_the_bias_follows_how_well_a_command_fits(load, ask, bias):
    model = ScriptedModel("Hi.", profile=Profile(dialect="llama.cpp", small=True, call_bias=-2))
    await Assistant(model, load(described(circle_area="The area of a circle"))).ask(ask)
    assert model.options == [{"logit_bias": [["!", bias]]} if bias else {}]


@pytest.mark.parametrize(
    ("ask", "bias"),
    [
        ("Back from my walk", -2),
        ("New task: walk", 0),
        ("Where is a good walk?", 0),
        ("Where was my walk?", 2),
        ("Is anything due tomorrow?", 2),
        ("Is tomorrow a Sunday?", 0),
    ],
)
async def test_with_examples_a_remark_leans_to_prose_and_a_private_question_to_a_call(
    load, ask, bias
):
    model = ScriptedModel("Hi.", profile=Profile(dialect="llama.cpp", small=True, call_bias=-2))
    await Assistant(model, load("tasks")).ask(ask)
    assert model.options == [{"logit_bias": [["!", bias]]} if bias else {}]


async def test_a_small_model_sees_more_turns_without_a_call_and_a_call_last(load):
    counts = []
    for profile, *plugins in ((Profile(), "tasks"), (SMALL, "tasks"), (SMALL, "tasks", "memory")):
        model = ScriptedModel("Hi.", profile=profile)
        await Assistant(model, load(*plugins)).ask("Hello")
        calls = [m["content"][0] == "!" for m in model.requests[0] if m["role"] == "assistant"]
        assert calls[-1]
        counts.append(calls.count(False))
    assert counts == [3, 6, 8]


async def test_a_command_that_is_nearly_named_is_repeated_beside_the_request(load):
    model = ScriptedModel("Hi.", profile=SMALL)
    plugin = described(circle_area="The area of a circle", rhyme="Find a rhyme")
    await Assistant(model, load(plugin)).ask("What rhymes with moon?")
    asked = model.requests[0][-1]["content"]
    assert asked.count("!api rhyme") == 2
    assert asked.count("!api circle_area") == 1


async def test_a_small_model_must_look_an_id_up(load):
    script = "!tasks complete-task id=1", "!tasks list-tasks", "!tasks complete-task id=1", "Done."
    model, relay = ScriptedModel(*script, profile=SMALL), load("tasks")
    await relay.execute("!tasks add-task name=Tea", approve=True)
    turn = await Assistant(model, relay).ask("I had my tea", approve=True)
    assert [result.status for result in turn.results] == ["invalid", "ok", "ok"]
    assert "Now call !tasks complete-task" in model.requests[2][-1]["content"]
    assert ["id=1\n" in transcript(chat) for chat in model.requests[1:3]] == [True, False]


@pytest.mark.parametrize("first", ["!tasks add-task name=Guess", "!memory search town.example"])
async def test_a_link_is_read_before_anything_is_made_of_it(load, api, first):
    script = first, "!web read url=https://town.example/pool", "At nine."
    model = ScriptedModel(*script, profile=Profile(small=True, dialect="llama.cpp"))
    relay = load("tasks", "memory", "web")
    api.get("https://town.example/pool").respond(text="Open at nine.")
    turn = await Assistant(model, relay).ask("When? https://town.example/pool", approve=True)
    assert [result.status for result in turn.results] == ["invalid", "ok"]
    assert r'"!web read url=\"https://town.example/pool\""' in model.options[1]["grammar"]
    assert "!tasks" not in model.options[1]["grammar"]


async def test_a_link_may_be_passed_on_unread(load):
    model = ScriptedModel('!tasks add-task name="See https://town.example"', "Done.", profile=SMALL)
    assistant = Assistant(model, load("tasks", "web"))
    turn = await assistant.ask("Add: see https://town.example.", approve=True)
    assert [result.status for result in turn.results] == ["ok"]


@pytest.mark.parametrize(
    ("profile", "ask", "due", "kept"),
    [
        (SMALL, "Remind me to eat", "tomorrow at 10am", False),
        (SMALL, "Remind me to eat at 5", "today at 5pm", True),
        (SMALL, "Remind me to eat on Friday", "friday", True),
        (SMALL, "Remind me to eat", "no date", False),
        (Profile(), "Remind me to eat", "tomorrow at 10am", True),
    ],
)
async def test_a_time_that_nobody_gave_is_left_out(load, profile, ask, due, kept):
    model = ScriptedModel(f'!tasks add-task name=Eat due="{due}"', profile=profile)
    turn = await Assistant(model, load("tasks")).ask(ask)
    assert ("due" in turn.approval.request) == kept
    assert model.requests[0][-1]["content"].startswith("(") == kept


async def test_a_small_model_is_led_through_the_parts(load):
    model = ScriptedModel("!tasks add-task name=Tea", "!tasks list-tasks", "Tea.", profile=SMALL)
    await Assistant(model, load("tasks")).ask("Add tea, then show my list", approve=True)
    assert [chat[-1]["content"].rpartition("\n")[2] for chat in model.requests] == [
        "First: Add tea",
        "Show my list",
        "Unless another call is needed, answer in plain words from the result above: show my list",
    ]


@pytest.mark.parametrize(
    ("ask", "due"),
    [
        ("I must eat tomorrow at 5pm, note it", "tomorrow at 5pm"),
        ("Eat next Friday", "next Friday"),
        ("Eat what is in today's paper", None),
        ("Eat today or tomorrow", None),
        ("Eat, and then show what is due tomorrow", None),
    ],
)
async def test_a_day_that_the_model_forgot_is_put_in(load, ask, due):
    model = ScriptedModel("!tasks add-task name=Eat", "Fine.", profile=SMALL)
    turn = await Assistant(model, load("tasks")).ask(ask, approve=True)
    assert turn.results[0].call.arguments.get("due") == due


@pytest.mark.parametrize(
    ("ask", "written", "due"),
    [
        ("Show all my tasks", "", "any"),
        ("Show all my late tasks", "due=overdue", "overdue"),
        ("Show all my tasks for today", "", None),
        ("Show my tasks", "", None),
    ],
)
async def test_all_means_all(load, ask, written, due):
    model = ScriptedModel(f"!tasks list-tasks {written}", "None.", profile=SMALL)
    turn = await Assistant(model, load("tasks")).ask(ask)
    assert turn.results[0].call.arguments.get("due") == due


@pytest.mark.parametrize("written", ["id=1", "id=tea", "id=<task_id>", ""])
async def test_a_lookup_leaves_nothing_out(load, written):
    profile = Profile(small=True, dialect="llama.cpp")
    model = ScriptedModel(f"!tasks delete-task {written}", "Which?", profile=profile)
    await Assistant(model, load("tasks")).ask("Drop the tea", approve=True)
    assert '"!tasks list-tasks due=' in model.options[1]["grammar"]


@pytest.mark.parametrize("ask", ["Remind me to shop", "Tell me the price at https://shop.example"])
async def test_a_link_is_not_saved_if_it_is_made_up_or_asked_about(load, ask):
    model = ScriptedModel("!memory add-link link=https://shop.example", "Oh.", profile=SMALL)
    turn = await Assistant(model, load("memory", "web")).ask(ask, approve=True)
    assert [result.status for result in turn.results] == ["invalid"]


async def test_a_command_with_a_made_up_link_cannot_be_written_again(load):
    profile = Profile(small=True, dialect="llama.cpp")
    model = ScriptedModel("!memory add-link link=https://shop.example", "Oh.", profile=profile)
    await Assistant(model, load("memory")).ask("I must shop")
    grammar = model.options[1]["grammar"]
    assert "!memory add-link" not in grammar
    assert "!memory add-note" in grammar
    assert model.requests[1] == model.requests[0]


async def test_a_guess_that_is_repeated_ends_the_turn(load):
    model = ScriptedModel(*["!tasks delete-task id=7"] * 12, profile=SMALL)
    turn = await Assistant(model, load("tasks")).ask("Drop the tea", approve=True)
    assert turn.status == "repeating"
    assert len(model.requests) == 3


async def test_a_small_model_is_asked_for_the_second_of_a_pair(load):
    script = "!tasks complete-task id=1", "!tasks complete-task id=2", "Done."
    model, relay = ScriptedModel(*script, profile=SMALL), load("tasks")
    for name in "ab":
        await relay.execute(f"!tasks add-task name={name}", approve=True)
    await Assistant(model, relay).ask("Close 1 and 2", approve=True)
    cues = [chat[-1]["content"].rpartition("\n")[2] for chat in model.requests[1:]]
    assert cues[0] == "Close 2"
    assert cues[1][:13] == "That is done."
