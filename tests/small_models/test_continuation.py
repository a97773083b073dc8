"""A small model's reply is ended where it loops, and continued where it stops short."""

import pytest

from relay import Assistant, CutOff, Profile, Usage
from relay.small_models.leftovers import leftovers
from relay.testing import ScriptedModel
from tests.support import manifest, sent

LLAMA = Profile(dialect="llama.cpp", small=True)
PLUGIN = manifest(args=[{"name": "to"}, {"name": "days", "type": "number"}])


@pytest.fixture
def queries(load, api):
    api.get("https://api.example/go").respond(text="Fine.")

    async def run(model, request):
        await Assistant(model, load(PLUGIN)).ask(request)
        return sorted(one.url.query.decode() for one in sent(api))

    return run


@pytest.mark.parametrize(
    ("request_", "written", "left"),
    [
        ("Stay 3 days, then 1,200 days", "days=3", {1200}),
        ("Stay 5% of a day", "days=0.05", set()),
        ("Stay 2 weeks", "days=14", set()),
        ("Take the A4 to gate 2.1.3", "to=gate", set()),
        ("Go to Rome, and then to New York", "to=Rome", {"new york"}),
        ("Go to Rome and Oslo with Ada on Friday", "to=Rome", {"oslo"}),
        ("Go to 'the shed' or 'the barn', if it's Ada's", 'to="the shed"', {"the barn"}),
        ("Stay 3 days. " + "Row 4. " * 200, "days=3", set()),
    ],
)
def test_what_a_call_leaves_out(load, request_, written, left):
    assert leftovers(request_, load(PLUGIN).parse(f"!api go {written}")) == left


async def test_a_reply_that_stops_short_is_continued(queries):
    further = "\n!api go days=5\n!api go days=99"
    model = ScriptedModel("!api go days=3", further, "Done.", profile=LLAMA)
    assert await queries(model, "Go for 3 days, or 5, or 7") == ["days=3", "days=5"]
    assert model.requests[1][-1] == {"role": "assistant", "content": "!api go days=3"}
    assert model.options[1]["grammar"].startswith('root ::= ("\\n" call){1,2}')


async def test_a_further_call_that_only_adds_an_argument_replaces_the_first(queries):
    model = ScriptedModel("!api go to=Rome", "\n!api go to=Rome days=3", "Done.", profile=LLAMA)
    assert await queries(model, "Go to Rome for 3 days") == ["to=Rome&days=3"]


async def test_a_continuation_that_is_cut_off_is_dropped(queries):
    model = ScriptedModel("!api go days=3", ["\n!api go days=5", CutOff()], "Done.", profile=LLAMA)
    assert await queries(model, "Go for 3 days, or 5") == ["days=3"]


async def test_a_loop_is_ended_at_its_first_repeat(queries):
    def loop(_):
        yield from ["!api go days=3\n", "!api go days=5\n", "!api go days=3\n"]
        raise AssertionError("The loop was read on.")

    model = ScriptedModel(loop, "Done.", profile=LLAMA)
    assert await queries(model, "Go for 3 days, or 5") == ["days=3", "days=5"]


async def test_both_requests_count_in_the_usage(load, api):
    api.get("https://api.example/go").respond(text="Fine.")
    script = ["!api go days=3", Usage(100, 6)], ["\n!api go days=5", Usage(106, 7)], "Done."
    assistant = Assistant(ScriptedModel(*script, profile=LLAMA), load(PLUGIN))
    events = [event async for event in assistant.stream("3 or 5 days")]
    assert [event for event in events if isinstance(event, Usage)] == [Usage(206, 13)]


async def test_prose_passes_through(load):
    model = ScriptedModel(["It is ", "4."], profile=LLAMA)
    assert (await Assistant(model, load(PLUGIN)).ask("What is 2 and 2?")).text == "It is 4."


@pytest.mark.parametrize("profile", [Profile(small=True), Profile(dialect="llama.cpp")])
async def test_no_other_model_is_made_to_go_on(queries, profile):
    model = ScriptedModel("!api go days=3", "Done.", profile=profile)
    assert await queries(model, "Go for 3 days, or 5") == ["days=3"]
