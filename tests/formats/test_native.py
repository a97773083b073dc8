"""Calls in a provider's own tool format."""

import json

import pytest

from relay import Assistant, CutOff, RemoteModel, ToolCall
from relay.testing import ScriptedModel
from tests.support import chat_server, sent

ADD = ToolCall("c1", "notes__add", '{"title": "Tea", "stars": "3", "text": null}')


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("notes__ad", "{}"),
        ("notes__add", '{"title": '),
        ("notes__add", "[" * 9999),
        ("notes__add", '{"title": NaN}'),
        ("commands__call", "3"),
        ("commands__call", "{}"),
    ],
    ids=range(6),
)
async def test_a_malformed_tool_call_is_a_result(relay, name, arguments):
    assert (await relay.execute(relay.tool_call(name, arguments), approve=True)).status == "invalid"


async def test_deltas_without_an_index_and_a_signature_that_goes_back(relay, api, serve):
    def delta(**call):
        return {"choices": [{"delta": {"tool_calls": [call]}}]}

    first = [
        *"<think>!notes get 9</think>",
        delta(
            id="a",
            function={"name": "notes__get", "arguments": '{"id"'},
            extra_content={"sig": "x"},
        ),
        delta(function={"arguments": ': "1"}'}),
        delta(function={"name": "notes__get", "arguments": '{"id": "2"}'}),
        {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}},
    ]
    seen = []
    async with RemoteModel(
        "m", base_url=await serve(chat_server(first, "!notes get 3", seen=seen))
    ) as model:
        turn = await Assistant(model, relay, calls="native").ask("Read")
    assert turn.text == "!notes get 3"
    assert [request.url.path[-1] for request in sent(api)] == ["1", "2"]
    called, *results = seen[1]["messages"][-3:]
    assert called["tool_calls"][0]["extra_content"] == {"sig": "x"}
    assert [r["tool_call_id"] for r in results] == [call["id"] for call in called["tool_calls"]]


async def test_repeats_limits_and_cuts_hold_for_native_calls(relay, api):
    turn = await Assistant(ScriptedModel(*[[ADD]] * 5), relay, calls="native").ask(
        "Go", approve=True
    )
    assert turn.status == "repeating"
    assert [json.loads(r.content) for r in sent(api)] == [{"title": "Tea", "stars": 3}]
    cut = await Assistant(ScriptedModel([ADD, CutOff()], "Hm."), relay, calls="native").ask(
        "Go", approve=True
    )
    assert cut.results[0].status == "invalid"
    assert len(sent(api)) == 1
    reads = ([ToolCall("c", "notes__get", f'{{"id": "{n}"}}')] for n in range(12))
    assistant = Assistant(ScriptedModel(*reads, "Done."), relay, calls="native")
    stopped = await assistant.ask("Go")
    assert stopped.status == "step_limit"
    assert (await assistant.ask(None, stopped.conversation)).text == "Done."
