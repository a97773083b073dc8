"""A reply with more calls than the limit."""

import pytest

from relay import Assistant, ToolCall
from relay.testing import ScriptedModel
from tests.support import sent


def lines(numbers):
    return "".join(f"!notes get id={n}\n" for n in numbers)


def marked(numbers):
    call = '<tool_call>{"name": "notes__get", "arguments": {"id": "%d"}}</tool_call>\n'
    return "".join(call % n for n in numbers)


def native(numbers):
    return [ToolCall(f"c{n}", "notes__get", f'{{"id": "{n}"}}') for n in numbers]


FORMS = {
    "lines": ("text", lines),
    "letters": ("text", lambda numbers: list(lines(numbers))),
    "fenced": ("text", lambda numbers: f"```\n{lines(numbers)}```"),
    "marked": ("text", marked),
    "lines in a mark": ("text", lambda numbers: f"<tool_call>{lines(numbers)}</tool_call>"),
    "mixed": ("text", lambda numbers: lines(numbers[:20]) + marked(numbers[20:])),
    "native": ("native", native),
}


@pytest.mark.parametrize(("calls", "form"), FORMS.values(), ids=FORMS)
async def test_the_model_and_the_user_are_told_how_many_did_not_run(relay, api, calls, form):
    model = ScriptedModel(form(range(40)), "Done.")
    turn = await Assistant(model, relay, calls=calls).ask("Go")
    assert len(sent(api)) == 16
    assert {result.status for result in turn.results[16:]} == {"denied"}
    assert "24 more did not run" in turn.results[16].text
    assert "24 more did not run" in model.requests[1][-1]["content"]
    assert "invalid" not in model.requests[1][-1]["content"]


@pytest.mark.parametrize(("calls", "form"), FORMS.values(), ids=FORMS)
async def test_the_rest_can_be_made_in_later_replies(relay, api, calls, form):
    model = ScriptedModel(*(form(range(first, 40)) for first in (0, 16, 32)), "Done.")
    turn = await Assistant(model, relay, calls=calls).ask("Go")
    assert len({request.url for request in sent(api)}) == 40
    assert "8 more did not run" in model.requests[2][-1]["content"]
    assert turn.status == "done"


async def test_every_native_id_is_answered(relay):
    model = ScriptedModel(native(range(40)), "Done.")
    await Assistant(model, relay, calls="native").ask("Go")
    answered = [one["tool_call_id"] for one in model.requests[1] if one["role"] == "tool"]
    assert answered == [f"c{n}" for n in range(40)]


@pytest.mark.parametrize(("count", "words"), [(17, "1 more"), (40, "24 more"), (900, "least 500")])
def test_parse_gives_one_call_for_the_rest(relay, count, words):
    *calls, rest = relay.parse(lines(range(count)))
    assert [call.error for call in calls] == [None] * 16
    assert words in rest.error
