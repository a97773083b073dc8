"""A model that is asked for `!` lines may still answer in the form that it was trained on."""

import pytest

from relay import Assistant, Call, CutOff, Prose, ToolCall
from relay.testing import ScriptedModel
from tests.support import sent

ARGUMENTS = '{"title": "Tea", "stars": 3}'
JSON = f'{{"name": "notes__add", "arguments": {ARGUMENTS}}}'
XML = "<function=notes.add>\n<parameter=title>\nTea\n</parameter>\n"
XML += "<parameter=stars>\n3\n</parameter>\n</function>"
PAIRS = "<arg_key>title</arg_key><arg_value>Tea</arg_value>"
PAIRS += "<arg_key>stars</arg_key><arg_value>3</arg_value>"
SPLITS = pytest.mark.parametrize(
    "split", [lambda text: [text], list], ids=["whole", "by character"]
)


@SPLITS
@pytest.mark.parametrize(
    "reply",
    [
        f"<tool_call>\n{JSON}\n</tool_call>",
        f"<tool_call>{JSON}</tool_call>\nIt is added.",
        f"<tool_call>\n{XML}\n</tool_call>",
        XML,
        f"<tool_call>add\n{PAIRS}</tool_call>",
        f"[TOOL_CALLS] [{JSON}]",
        f"[TOOL_CALLS]notes_add[ARGS]{ARGUMENTS}",
        f"<function=notes__add>{ARGUMENTS}</function>",
        f'<|python_tag|>{{"name": "!notes add", "parameters": {ARGUMENTS}}}',
        JSON,
        f"```json\n{JSON}\n```",
        f'{{"plugin": "notes", "command": "add", "args": {ARGUMENTS}}}',
        f'[{{"type": "function", "function": {JSON}}}]',
        "<tool_call>\n!notes add title=Tea stars=3\n</tool_call>",
        "<tool_call>\n!notes add title=Tea stars=3</tool_call>",
        '{"command": "notes add", "title": "Tea", "stars": 3}',
        f"<think>Hm.</think>\n{JSON}",
    ],
    ids=range(17),
)
async def test_it_is_read_as_the_call_it_is(relay, split, reply):
    turn = await Assistant(ScriptedModel(split(reply)), relay).ask("Note tea")
    assert turn.approval.call == Call("notes", "add", {"title": "Tea", "stars": 3})
    assert turn.text == ""


@pytest.mark.parametrize("name", ["notes__add", "notes.add", "add", "functions.notes add"])
async def test_a_native_call_counts_in_text_mode(relay, name):
    turn = await Assistant(ScriptedModel([ToolCall("c", name, ARGUMENTS)]), relay).ask("Note tea")
    assert turn.approval.call == Call("notes", "add", {"title": "Tea", "stars": 3})


@SPLITS
async def test_only_the_prose_before_it_is_streamed(relay, split):
    model = ScriptedModel(split(f"One moment. <tool_call>{JSON}</tool_call>"))
    events = [event async for event in Assistant(model, relay).stream("Note tea")]
    assert "".join(e.text for e in events if isinstance(e, Prose)).strip() == "One moment."


@SPLITS
@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "add"}',
        '{"name": "Ada", "arguments": {"for": 1}}',
        f"{JSON} is how such a call looks.",
        f"Like this:\n```json\n{JSON}\n```",
        f"Like this:\n```\n<tool_call>{JSON}</tool_call>\n```",
        "Qwen writes `<tool_call>` first.",
        "[1] is a footnote, and so is [2",
        "```python\nprint(1)\n```",
        f"Like this:\n~~~\n<tool_call>{JSON}</tool_call>\n~~~",
        f"It wrote `Assistant: <tool_call>{JSON}</tool_call>` then.",
        "Qwen wraps calls in <tool_call> tags, and so on.",
    ],
    ids=range(12),
)
async def test_an_answer_stays_an_answer(relay, split, reply):
    turn = await Assistant(ScriptedModel(split(reply)), relay).ask("Show me")
    assert turn.text == reply
    assert turn.results == []


async def test_json_that_the_caller_demands_is_an_answer(relay):
    options = {"response_format": {"type": "json_object"}}
    assert (await Assistant(ScriptedModel(JSON), relay, options=options).ask("Go")).text == JSON


async def test_a_call_in_reasoning_does_not_run(relay):
    model = ScriptedModel(f"<think><tool_call>{JSON}</tool_call></think>No.")
    assert (await Assistant(model, relay).ask("Go")).text == "No."


@pytest.mark.parametrize(
    "reply",
    [
        [f"<tool_call>{JSON[:-9]}", CutOff()],
        [f"<tool_call>{XML.partition('<parameter=stars')[0]}", CutOff()],
        ['<tool_call>{"name": "nothing", "arguments": {}}</tool_call>'],
        ["[TOOL_CALLS] what now"],
        ["<function=add><parameter=title>Tea</parameter><parameter=text>x</function>"],
        ["<function=add><parameter=title>Tea<parameter=text>x</parameter></function>"],
        ['<function=notes__search>{"query": "tea",}</function>'],
        ["<function=add><parameter=title>Tea</parameter></function>", CutOff()],
        [f"<tool_call>{JSON} {JSON[:-9]}</tool_call>"],
        ["<function=add></function>" + "<parameter=a>x" * 100_000],
    ],
    ids=range(10),
)
async def test_what_cannot_be_read_is_corrected(relay, api, reply):
    turn = await Assistant(ScriptedModel(reply, "Sorry."), relay).ask("Go", approve=True)
    assert [result.status for result in turn.results] == ["invalid"]
    assert sent(api) == []


@SPLITS
@pytest.mark.parametrize("title", ["a\n!notes get 1\nb", "Strip <think>x</think> tags", "```"])
async def test_a_value_is_never_read_as_anything_else(relay, split, title):
    reply = f"<tool_call><function=add><parameter=title>{title}</parameter></function></tool_call>"
    turn = await Assistant(ScriptedModel(split(reply)), relay).ask("Go")
    assert turn.approval.call.arguments == {"title": title}
    assert turn.results == []


@SPLITS
async def test_a_mark_within_a_call_line_is_text(relay, split):
    turn = await Assistant(ScriptedModel(split('!notes add title="<tool_call>{}"')), relay).ask(
        "Go"
    )
    assert turn.approval.call.arguments == {"title": "<tool_call>{}"}


@SPLITS
@pytest.mark.parametrize(
    "form",
    [
        "A\nB",
        "<tool_call>A B</tool_call>",
        "<|python_tag|>A; B",
        "<tool_call>A</tool_call>\n<tool_call>B</tool_call>",
    ],
)
async def test_several_calls_keep_their_order(relay, split, form):
    one, two = (f'{{"name": "notes__get", "arguments": {{"id": "{n}"}}}}' for n in (1, 2))
    model = ScriptedModel(split(form.replace("A", one).replace("B", two)), "Done.")
    turn = await Assistant(model, relay).ask("Go")
    assert [result.call.arguments["id"] for result in turn.results] == ["1", "2"]
