"""Help for small models. None of it may depend on the wording of a request."""

import pytest

from relay import Assistant, Profile
from relay.testing import ScriptedModel
from tests.support import manifest, sent

SMALL = Profile(small=True)
GRAMMAR = Profile(small=True, dialect="llama.cpp", grammar=True)
SEARCH = {
    "name": "find",
    "method": "GET",
    "endpoint": "/find",
    "args": [{"name": "q", "required": True}],
}
CLOSE = {
    "name": "close",
    "method": "POST",
    "endpoint": "/{id}",
    "args": [{"name": "id", "from": "find"}],
}
TICKETS = {**manifest(), "commands": [SEARCH, CLOSE]}


def transcript(chat):
    return "".join(f"{message['content']}\n" for message in chat)


def calls_of(turn):
    return [(str(result.call), result.status) for result in turn.results]


@pytest.fixture
async def tasks(load):
    relay = load("tasks", database="sqlite://")
    for name in ("Tea", "Jam"):
        await relay.execute(f"!tasks add-task name={name} due=2036-01-05", approve=True)
    return relay


@pytest.mark.parametrize(
    ("dialect", "field"),
    [("llama.cpp", "grammar"), ("vllm", "structured_outputs"), ("sglang", "ebnf")],
)
async def test_a_grammar_goes_where_its_server_wants_it(load, dialect, field):
    model = ScriptedModel("Hi.", profile=Profile(dialect=dialect, grammar=True))
    await Assistant(model, load("tasks")).ask("Hi")
    [(name, grammar)] = model.options[0].items()
    assert name == field
    assert '"!tasks add-task"' in str(grammar)


@pytest.mark.parametrize(
    "rule",
    ['"limit=" integer', '"completed=" boolean', '"due=" ("today" | ', '"id=" (integer | "?")'],
)
async def test_the_grammar_holds_values_to_their_types(load, rule):
    model = ScriptedModel("Hi.", profile=GRAMMAR)
    await Assistant(model, load("tasks")).ask("Hi")
    assert rule in model.options[0]["grammar"]


async def test_a_model_that_repeats_a_call_is_held_to_words(load):
    model = ScriptedModel("!api go", "!api go", "Fine.", profile=Profile(dialect="llama.cpp"))
    assert (await Assistant(model, load(manifest())).ask("Go")).text == "Fine."
    assert ["grammar" in options for options in model.options] == [False, False, True]
    assert model.requests[2] == model.requests[1]


@pytest.mark.parametrize("split", [lambda text: [text], list], ids=["whole", "by character"])
async def test_a_loop_of_calls_is_cut(load, split):
    looping = split("!api find q=a\n!api find q=b\n!api find q=a\n!api find q=c\n")
    turn = await Assistant(ScriptedModel(looping, "Done.", profile=SMALL), load(TICKETS)).ask("Go")
    assert [result.call.arguments["q"] for result in turn.results] == ["a", "b"]


@pytest.mark.parametrize(
    "reply", [["\n!say Hello, you."], list("!say Hello, you."), ["Hello, you."]]
)
async def test_say_is_neither_shown_nor_stored(load, reply):
    model = ScriptedModel(reply, "!say Bye.", profile=GRAMMAR)
    assistant = Assistant(model, load("tasks"))
    turn = await assistant.ask("Hi")
    assert turn.text == "Hello, you."
    await assistant.ask("Bye", turn.conversation)
    assert model.requests[1][-2]["content"] == "!say Hello, you."


async def test_a_plugin_may_be_called_say(load, api):
    model = ScriptedModel("!say go", "Done.", profile=GRAMMAR)
    await Assistant(model, load(manifest(plugin={"name": "say"}))).ask("Go")
    assert len(sent(api)) == 1


async def test_lessons_come_first_and_their_end_is_marked(load):
    model = ScriptedModel("Hi.", profile=SMALL)
    await Assistant(model, load("tasks")).ask("Hello?")
    _, *turns = model.requests[0]
    assert [m["role"] for m in turns] == [*["user", "assistant"] * (len(turns) // 2), "user"]
    assert transcript(turns).index("!kennel") < transcript(turns).index("!tasks list-tasks")
    assert "made-up examples" in turns[-1]["content"]
    assert "id=31" not in transcript(turns)


async def test_lessons_in_the_released_form_still_work(load, tmp_path):
    (tmp_path / "lessons.jinja").write_text("# shop\n!shop price\n--\nHow much?\n--\n!shop price")
    model = ScriptedModel("Hi.", profile=SMALL)
    await Assistant(model, load("tasks", prompts=tmp_path)).ask("Hello?")
    assert model.requests[0][2] == {"role": "assistant", "content": "!shop price"}


@pytest.mark.parametrize(
    ("ask", "call"),
    [
        ("Remind me to call Bo, but not today", '!tasks add-task name="Call Bo"'),
        ("buy the Sunday Times", '!tasks add-task name="Buy the Sunday Times"'),
        ("Erinnere mich morgen ans Essen", '!tasks add-task name="Essen" due="tomorrow"'),
        ("Show all my tasks", "!tasks list-tasks"),
        ("Add tea, then add jam and 3 eggs", '!tasks add-task name="Tea"'),
    ],
)
async def test_a_call_is_run_as_it_was_written(tasks, ask, call):
    model = ScriptedModel(call, "Fine.", profile=GRAMMAR)
    turn = await Assistant(model, tasks).ask(ask, approve=True)
    assert calls_of(turn) == [(call, "ok")]


async def test_the_wording_changes_no_option(load):
    model = ScriptedModel("Hi.", "Hi.", profile=Profile(**{**vars(GRAMMAR), "call_bias": 1}))
    for ask in ("Back from my walk", "What is on my list today, and 1 2 3 4 5 6?"):
        await Assistant(model, load("tasks")).ask(ask)
    assert model.options[0] == model.options[1]
    assert model.options[0]["logit_bias"] == [["say", -1]]


@pytest.mark.parametrize("written", ["id=2", "id=jam", "id=?", ""])
async def test_an_id_that_nobody_gave_becomes_its_lookup(tasks, written):
    script = f"!tasks complete-task {written}", "!tasks complete-task id=2", "Done."
    model = ScriptedModel(*script, profile=SMALL)
    turn = await Assistant(model, tasks).ask("Mark task two as done", approve=True)
    assert calls_of(turn)[1:] == [
        ('!tasks list-tasks due="any" limit=10', "ok"),
        ("!tasks complete-task id=2", "ok"),
    ]
    assert "nobody gave that" not in transcript(model.requests[1])


@pytest.mark.parametrize("ask", ["Task 2 is done", "タスク2を完了", "Erledigt: #2."])
async def test_an_id_that_the_user_gave_needs_no_lookup(tasks, ask):
    model = ScriptedModel("!tasks complete-task id=2", "Done.", profile=SMALL)
    turn = await Assistant(model, tasks).ask(ask, approve=True)
    assert calls_of(turn) == [("!tasks complete-task id=2", "ok")]


async def test_a_lookup_that_needs_a_value_is_all_that_the_grammar_allows(load, api):
    api["all"].respond(json=[{"id": "t-7", "title": "Leak"}])
    script = "!api close id=leak", "!api find q=leak", "!api close id=t-7", "Closed."
    model = ScriptedModel(*script, profile=GRAMMAR)
    await Assistant(model, load(TICKETS)).ask("Close the leak", approve=True)
    assert "!api close" not in model.options[1]["grammar"]
    assert model.requests[1] == model.requests[0]
    assert [request.url.path for request in sent(api)] == ["/find", "/t-7"]


async def test_a_capable_model_is_trusted_with_an_id(load):
    turn = await Assistant(ScriptedModel("!api close id=t-7"), load(TICKETS)).ask("Close it")
    assert turn.status == "paused"


async def test_an_unknown_value_is_asked_for(load, api):
    model = ScriptedModel("!api find q=?", "!say Find what?", profile=GRAMMAR)
    turn = await Assistant(model, load(TICKETS)).ask("Find it")
    assert turn.text == "Find what?"
    assert "!api" not in model.options[1]["grammar"]
    assert sent(api) == []


@pytest.mark.parametrize(
    ("ask", "status"), [("I must shop", "invalid"), ("Keep https://shop.example", "ok")]
)
async def test_only_a_link_that_was_given_is_saved(load, ask, status):
    model = ScriptedModel("!memory add-link link=https://shop.example", "Oh.", profile=SMALL)
    turn = await Assistant(model, load("memory")).ask(ask, approve=True)
    assert [result.status for result in turn.results] == [status]


async def test_a_guess_that_is_repeated_ends_the_turn(tasks):
    model = ScriptedModel(*["!tasks delete-task id=77"] * 12, profile=SMALL)
    turn = await Assistant(model, tasks).ask("Drop the tea", approve=True)
    assert turn.status == "repeating"
    assert "ok" not in [r.status for r in turn.results if r.call.command == "delete-task"]


@pytest.mark.parametrize("split", [lambda text: [text], list], ids=["whole", "by character"])
async def test_a_repeated_image_is_no_loop(load, split):
    reply = "![x](a.png)\none\n![x](a.png)\ntwo"
    turn = await Assistant(ScriptedModel(split(reply), profile=SMALL), load("tasks")).ask("Go")
    assert turn.text == reply
