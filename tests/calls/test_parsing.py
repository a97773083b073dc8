import json
from contextlib import aclosing
from urllib.parse import parse_qs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay import Call, CutOff, Limits, Prose, Relay
from tests.support import FIXTURES, sent

RELAY = Relay.load(FIXTURES / "tasks.json", FIXTURES / "notes.json")
ROWS = [json.loads(line) for line in (FIXTURES / "calls.jsonl").read_text("utf-8").splitlines()]


async def scan(chunks, *, cut_off=False, relay=RELAY, **options):
    async def stream():
        for chunk in chunks:
            yield chunk
        if cut_off:
            yield CutOff()

    events = [event async for event in relay.filter(stream(), **options)]
    prose = "".join(event.text for event in events if isinstance(event, Prose))
    return prose, [event for event in events if isinstance(event, Call)]


async def scan_every_way(text, **options):
    whole = await scan([text], **options)
    assert await scan(list(text), **options) == whole
    for at in range(len(text)):
        assert await scan([text[:at], text[at:]], **options) == whole
    return whole


@pytest.mark.parametrize("row", ROWS, ids=[row["name"] for row in ROWS])
async def test_corpus(row, relay, api):
    calls = relay.parse(row["output"])
    assert (await scan_every_way(row["output"]))[1] == calls
    results = [await relay.execute(call, approve=True) for call in calls]

    assert len(sent(api)) == len(row["requests"])
    for request, expected in zip(sent(api), row["requests"], strict=True):
        path, _, query = request.url.raw_path.decode().partition("?")
        assert request.method == expected["method"]
        assert path == expected["path"]
        assert parse_qs(query) == expected.get("query", {})
        assert json.loads(request.content or "null") == expected.get("json")
    if "invalid_mentions" in row:
        [result] = results
        assert result.status == "invalid"
        assert all(word in result.text for word in row["invalid_mentions"])
    else:
        assert [result.status for result in results] == ["ok"] * len(row["requests"])


TEA = {"query": "tea"}


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("  - !notes search query=tea", TEA),
        ("12. `!notes search query=tea`.", TEA),
        ("```!notes search query=tea```", TEA),
        ("!notes search query = tea sort = NEWEST\r\n", TEA | {"sort": "newest"}),
        ("!notes.search query='tea'", TEA),
        ("!notes search: query=“tea”.", TEA),
        ("!notes search green tea", {"query": "green tea"}),
        ('!notes search "tea" 5 true', TEA | {"max-results": 5, "archived": True}),
        ("!notes search tea max-results=5", TEA | {"max-results": 5}),
        ("!notes search(tea, 5)", TEA | {"max-results": 5}),
        ("!notes search (query=tea, sort=None)", TEA),
        ('!notes search(\n  query="tea",\n  archived=no\n)', TEA | {"archived": False}),
        ("!notes search --query green tea --archived", {"query": "green tea", "archived": True}),
        ("!notes search --archived --query=tea", TEA | {"archived": True}),
        ("!notes search query: green tea, sort: oldest", {"query": "green tea", "sort": "oldest"}),
        ("!notes search query=tea,sort=oldest", TEA | {"sort": "oldest"}),
        ("!notes search query=tea \\\n  sort=oldest", TEA | {"sort": "oldest"}),
        ("!notes search [query=tea] [tags=[a, b]]", TEA | {"tags": ["a", "b"]}),
        ("!notes search tags='a', \"b\" query=tea", TEA | {"tags": ["a", "b"]}),
        ("!notes search tags=a,b, query=tea", TEA | {"tags": ["a", "b"]}),
        ('!notes search query=tea tags="[\\"a\\"]"', TEA | {"tags": ["a"]}),
        ("!notes search query=tea tags=(007, 1.50,)", TEA | {"tags": ["007", "1.50"]}),
        ("!notes search {\n 'query': 'tea',\n 'sort': null\n}", TEA),
        ('!notes search({"query": "tea"})', TEA),
        ("!notes search https://a.example/?b=c", {"query": "https://a.example/?b=c"}),
        ('!notes search query={job="a", b="c"} == 1', {"query": '{job="a", b="c"} == 1'}),
        ('!notes search {job="a"}', {"query": '{job="a"}'}),
        ("!notes search query=[WIP] sort: it --all", {"query": "[WIP] sort: it --all"}),
        ("!notes search query=", None),
        ("!notes add title=sad :( stars=1", {"title": "sad :(", "stars": 1}),
        ('!notes add title=5" nail text="a b=c"', {"title": '5" nail', "text": "a b=c"}),
        (
            "!notes add title=Mum's stars=3.0 text=Dad's",
            {"title": "Mum's", "stars": 3, "text": "Dad's"},
        ),
        ("!notes add title='Mum's day'", {"title": "Mum's day"}),
        ('!notes add title="\\d\\ud83d\\ude00" text=""', {"title": "\\d😀", "text": ""}),
        ('!notes add title="a\n\n```\nb"', {"title": "a\n\n```\nb"}),
        ('!notes add title="""say "hi""""', {"title": 'say "hi"'}),
        ('!notes add title="<think></think>"', {"title": "<think></think>"}),
        ('!notes add title="</think>"', {"title": "</think>"}),
        (
            "!notes add title=null meta={'a': [True, None]}",
            {"title": "null", "meta": {"a": [True, None]}},
        ),
        ("!tasks limit=2", {"limit": 2}),
        ("!tasks(limit=2)", {"limit": 2}),
        ('!tasks {"limit": 2}', {"limit": 2}),
        ("!tasks --limit 2", {"limit": 2}),
        ("!TASKS List_Tasks()", {}),
        ("!tasks list-tasks.", {}),
        ("!tasks list-tasks (2)", {"limit": 2}),
        ("!notes add title=a title=b", None),
        ('!notes add title="a" and more', None),
        ('!notes add title="say "hi" now"', None),
        ("!notes add title=a meta={", None),
        ("!notes add title=a stars=2.5", None),
        ("!notes add title=a stars=1e999", None),
        ("!notes add title=<text>", None),
        ('!notes get id=""', None),
        (
            "!notes search query=tea --order newest --sort x",
            {"query": "tea --order newest --sort x"},
        ),
        ("!notes search --query tea --order newest", None),
        ("!notes search query=tea tags=\"['a', 'b']\"", TEA | {"tags": ["a", "b"]}),
        ('!notes add title="a",\n  stars=2', None),
        ('!tasks list-tasks\n{"limit": 2}', None),
        ('!notes add title=a\n{"title": "a", "id": 1}', {"title": "a"}),
        ("!tasks 2", None),
        ("!tasks", None),
        ("!list-task", None),
        ("!ntoes get 1", None),
    ],
)
async def test_spellings(line, arguments):
    prose, [call] = await scan_every_way(line)
    assert prose == ""
    assert RELAY.parse(line) == [call]
    result = await RELAY.preview(call)
    if arguments is None:
        assert result.status == "invalid"
    else:
        assert result.status == "pending"
        assert call.arguments == arguments


GET = "!notes get id=1"


@pytest.mark.parametrize(
    ("output", "prose", "count"),
    [
        ("!important\n!cat x\n! notes\n!!", "!important\n!cat x\n! notes\n!!", 0),
        (f"`{GET}` reads a note.", f"`{GET}` reads a note.", 0),
        (f"> {GET}", f"> {GET}", 0),
        (f"Sure.\n\n{GET}\n\n{GET}\nDone!\n{GET}", "Sure.", 2),
        (f"```\n{GET}\n```\nIt says hello.", "", 1),
        (f"Here:\n~~~sh\n{GET}\n\n{GET}\n~~~\n\n", "Here:", 2),
        (f"Here:\n```\n{GET}", "Here:", 1),
        (f"```\n{GET}\nls\n```", f"```\n{GET}\nls\n```", 0),
        (f"```\nls\n{GET}\n```", f"```\nls\n{GET}\n```", 0),
        (f"Like:\n```\n{GET}\n```\nSo:\n{GET}", f"Like:\n```\n{GET}\n```\nSo:", 1),
        (f"A\n````\n```\n{GET}\n```\n````", f"A\n````\n```\n{GET}\n```\n````", 0),
        (f"{GET}\n```\nresult\n```", "", 1),
        (f"<think>\n{GET}\n</think>{GET}", "", 1),
        (f"Hm <think>\n{GET}", "Hm", 0),
        (f"The `<think>` tag, a < b <thin\n{GET}", "The `<think>` tag, a < b <thin", 1),
        (f'!notes add bogus="""\n{GET}\n"""', "", 1),
        (f'!notes add title="a "b\n{GET}\n"', "", 1),
        ("1.\n\n  indented\n- x", "1.\n\n  indented\n- x", 0),
    ],
)
async def test_prose_and_calls(output, prose, count):
    shown, calls = await scan_every_way(output)
    assert shown == prose
    assert len(calls) == count


async def test_prose_is_released_before_its_line_ends():
    async def chunks():
        yield "Let me"
        pytest.fail("read on before any prose was given")

    async with aclosing(RELAY.filter(chunks())) as events:
        assert await anext(events) == Prose("Let me")


async def test_reasoning_that_the_template_opened():
    output = f"Maybe\n!notes add title=x\n</think>\nLooking.\n{GET}"
    expected = [Call("notes", "get", {"id": "1"})]
    assert RELAY.parse(output) == expected
    prose, calls = await scan_every_way(output, opens_think=True)
    assert prose == "Looking."
    assert calls == expected


async def test_a_cut_off_reply_runs_only_its_finished_calls():
    _, [whole, cut] = await scan_every_way(f"{GET}\n!notes add title=Buy mi", cut_off=True)
    assert whole.error is None
    assert "token limit" in cut.error
    assert (await scan_every_way(f"Like:\n```\n{GET}\n```", cut_off=True))[1] == []


async def test_limits_are_named():
    *calls, extra = RELAY.parse(f"{GET}\n" * 40)
    assert len(calls) == 16
    assert "16 calls" in extra.error
    strict = Relay.load(FIXTURES / "notes.json", limits=Limits(call_chars=50))
    _, [call] = await scan_every_way(f'!notes add title="{"x" * 90}\n{GET}', relay=strict)
    assert "50 characters" in call.error
    [call] = RELAY.parse("!notes add title=x meta=" + "[" * 5000)
    assert "nested" in call.error


@pytest.mark.parametrize(
    "unit", [" ", "'a ", "(,", '\\"', "\n", "a=", "[a=1] ", "`", "<think>", "-"]
)
@pytest.mark.parametrize(
    "start", ["", "!notes add title=", '`!notes add title="', "!notes add tags="]
)
def test_long_hostile_input_ends(start, unit):
    """A quadratic reader would need minutes for each of these."""
    assert len(RELAY.parse(start + unit * (200_000 // len(unit)))) == bool(start)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
ARGUMENTS = st.fixed_dictionaries(
    {"title": st.text()},
    optional={
        "stars": st.integers(),
        "tags": st.lists(st.text(), max_size=3),
        "meta": st.dictionaries(st.text(), JSON, max_size=3),
    },
)
FRAGMENTS = st.sampled_from(
    [
        *(
            "!notes add ",
            "!notes search",
            "!tasks ",
            "!nots ",
            "title",
            "tags=",
            "meta=",
            "--stars",
        ),
        *("<think>", "</think>", "```", '"""', "null", "\\u", "\ud800", "\r\n", "1e", "\n!"),
        *" \n\t=:,;.\"'“”‘’`\\()[]{}-<!a1",
    ]
)


@given(ARGUMENTS)
@settings(max_examples=300)
def test_printing_then_parsing_gives_the_same_call(arguments):
    call = Call("notes", "add", arguments)
    assert RELAY.parse(str(call)) == [call]


@given(st.lists(FRAGMENTS | st.text(max_size=2), max_size=25), st.booleans(), st.booleans())
@settings(max_examples=1500)
async def test_no_text_raises_and_no_split_matters(fragments, opens_with_call, cut_off):
    text = "!notes add " * opens_with_call + "".join(fragments)
    whole = await scan([text], cut_off=cut_off)
    assert await scan(list(text), cut_off=cut_off) == whole
    for call in RELAY.parse(text):
        assert (await RELAY.preview(call)).status in ("pending", "invalid")


@pytest.mark.parametrize("space", ["\x1c", "\xa0", "\u3000"])
async def test_any_indentation_is_read_alike_one_character_at_a_time(relay, space):
    text = f"{space}!tasks list-tasks"

    async def characters():
        for character in text:
            yield character

    calls = relay.parse(text)
    assert calls != []
    assert [call async for call in relay.filter(characters())] == calls
