"""What Relay prints, a call reads back; and what a call says arrives at the API."""

import json
from urllib.parse import parse_qsl, unquote

import httpx
import pytest
from aiohttp import web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from relay import Call, Relay
from relay.conversation.messages import ModelMessage
from relay.conversation.records import from_record, to_record
from relay.names import fold
from relay.numbers import Number
from relay.replies.compact import render
from relay.text import compact_json, inert
from tests.support import manifest, reply, sent

JSON = "application/json"
AWKWARD = [
    *("null", "None", "true", "False", "12", "1e3", "-0.50", "a b", "*.tmp", "x=1", "limit=3"),
    *"\"'“”‘’[]{}(),;:=|\\`<>.#&%+/ \n\r\t\u2028\xa0!",
    *('"""', "\\n", "\\u0041", "--flag", "名前", "a", "<think>", "<|im_end|>"),
]
texts = st.text(max_size=6) | st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
numbers = st.from_regex(r"-?(0|[1-9][0-9]{0,20})\.[0-9]{1,22}(e-?[0-9])?", fullmatch=True).map(
    Number
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
quick = settings(max_examples=300, suppress_health_check=list(HealthCheck))
ANY = Relay.load(
    manifest(method="POST", args=[{"name": "v", "schema": {}}, {"name": "limit", "schema": {}}])
)


def printed(value):
    """Each place where a result may print this value on its own."""
    line = inert(render({"v": value, "z": 0})).removesuffix("\nz: 0")
    if line.startswith("v: "):
        yield line.removeprefix("v: ")
    table = inert(render([{"v": value}, {"v": "another"}])).split("\n")
    if table[0] == "v":
        yield table[1]


@settings(quick, max_examples=1500)
@given(values)
def test_a_printed_value_reads_back_as_itself_or_is_refused(value):
    for text in printed(value):
        [call] = ANY.parse(f"!api go v={text} limit={text}")
        if not call.error:
            assert compact_json(call.arguments) == compact_json({"v": value, "limit": value})


@quick
@given(texts)
def test_printed_text_that_is_put_in_quotes_reads_back_too(text):
    for bare in (one for one in printed(text) if not one.startswith('"')):
        [call] = ANY.parse(f'!api go v="{bare}"')
        if not call.error:
            assert call.arguments == {"v": text}


@pytest.mark.parametrize("value", ["Dear all,", "a <think> b", "a\n<|end|>", ["<think> a"]])
def test_odd_text_reads_back_as_the_model_saw_it(value):
    for text in printed(value):
        [call] = ANY.parse(f"!api go v={text} limit=1")
        assert call.arguments == {"v": value, "limit": 1}


TYPED = {
    "string": texts,
    "integer": st.integers(),
    "number": numbers,
    "boolean": st.booleans(),
    "array": st.lists(texts, min_size=1, max_size=3),
}
names = st.sampled_from(["id", "$filter", "@type", "名前", "größe", "नाम", "user.name", "x_y"])
wires = st.none() | st.sampled_from(["page[size]", "created>", "$top", "sort by", "dc:title"])


@st.composite
def arguments(draw):
    """A manifest's arguments, each with the name that a call uses for it and a value."""
    drawn = []
    pairs = st.lists(st.tuples(names, wires), min_size=1, max_size=4)
    for name, wire in draw(pairs):
        if {name, wire} & {spelling for one in drawn for spelling in one[0].values()}:
            continue
        place = draw(st.sampled_from(["query", "body", "path"]))
        kind = draw(st.sampled_from(list(TYPED)[: 4 if place == "path" else 5]))
        argument = {"name": name, "in": place, "type": kind}
        value = draw(TYPED[kind])
        if place == "body" and draw(st.booleans()):
            argument, value = {"name": name, "in": place, "schema": {}}, draw(values)
        if wire and place != "path":
            argument["wire"] = wire
        spelling = draw(st.sampled_from([name, argument.get("wire", name)]))
        drawn.append(({k: v for k, v in argument.items() if k != "schema"}, spelling, value))
    return drawn


def as_words(value):
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, str) else compact_json(item) for item in items]


@pytest.fixture
async def echo(serve):
    """The address of a real server, and what it last received."""
    received = {}

    async def handle(request):
        path, _, query = request.raw_path.partition("?")
        received["path"] = [unquote(segment) for segment in path.split("/")[2:]]
        received["query"] = parse_qsl(query, keep_blank_values=True)
        received["body"] = await request.text()
        return web.Response(text="ok")

    return await serve(handle), received


@settings(quick, max_examples=200)
@given(arguments())
async def test_a_printed_call_arrives_with_the_same_values(echo, drawn):
    url, received = echo
    by_place = {place: [] for place in ("path", "query", "body")}
    for argument, _, value in drawn:
        by_place[argument["in"]].append((argument.get("wire", argument["name"]), value))
    endpoint = "/go" + "".join(f"/{{{name}}}" for name, _ in by_place["path"])
    args = [one if "type" in one else {**one, "schema": {}} for one, _, _ in drawn]
    line = str(Call("api", "go", {spelling: value for _, spelling, value in drawn}))

    async with Relay.load(manifest(url, method="POST", endpoint=endpoint, args=args)) as relay:
        [call] = relay.parse(line)
        result = await relay.execute(call, approve=True)

    if result.status == "invalid":
        assert "is part of the address" in result.text
        return
    assert received["path"] == [as_words(value)[0] for _, value in by_place["path"]]
    assert received["query"] == [(k, word) for k, v in by_place["query"] for word in as_words(v)]
    assert received["body"] == (compact_json(dict(by_place["body"])) if by_place["body"] else "")


async def test_a_printed_list_can_be_copied_and_extended(exchange, api):
    shown = await exchange(reply({"ignore": ["*.tmp", "*.bak"], "id": 1}))
    copied = shown.text.split("\n")[0].replace(": ", "=").replace("]", ",*.log]")
    args = [{"name": "ignore", "type": "array"}]
    await exchange(reply({}), line=f"!api go {copied}", method="PUT", args=args)
    assert json.loads(sent(api)[-1].content) == {"ignore": ["*.tmp", "*.bak", "*.log"]}


@pytest.mark.parametrize("written", ["[*.tmp *.bak *.log]", "[1 2]", "[[a b],[c]]"])
async def test_a_list_that_may_be_one_item_or_several_is_refused(exchange, api, written):
    args = [{"name": "ignore", "type": "array"}]
    result = await exchange(reply({}), line=f"!api go ignore={written}", method="PUT", args=args)
    assert "put commas between items" in result.text
    assert not api.calls


async def test_an_unreadable_list_in_quotes_does_not_become_one_item(exchange):
    args = [{"name": "ignore", "type": "array"}]
    result = await exchange(reply({}), line='!api go ignore="[*.tmp *.bak]"', args=args)
    assert "must be a list" in result.text


ODATA = [{"name": "filter", "wire": "$filter"}, {"name": "top", "wire": "$top", "type": "integer"}]


@pytest.mark.parametrize(
    "written",
    [
        '$filter="age gt 30" $top=2',
        "$filter=age gt 30 $top=2",
        "filter=age gt 30 [$top=2]",
        '{"$filter": "age gt 30", "$top": 2}',
        '--$filter "age gt 30" --$top 2',
    ],
)
async def test_an_apis_own_names_are_accepted(exchange, api, written):
    await exchange(reply({}), line=f"!api go {written}", args=ODATA)
    assert dict(sent(api)[0].url.params) == {"$filter": "age gt 30", "$top": "2"}


@pytest.mark.parametrize("other", ["$skip=5", "page[size]=5", "страница=5"])
async def test_an_unknown_name_is_never_taken_for_part_of_a_value(exchange, other):
    result = await exchange(reply({}), line=f"!api go filter=age gt 30 {other}", args=ODATA)
    assert f"`{other[:-2]}` is not an argument" in result.text


async def test_a_tool_has_property_names_that_every_provider_takes(load, api):
    relay = load(manifest(args=[{"name": "名前", "required": True}, {"name": "$top"}]))
    schema = relay.tools("anthropic")[0]["input_schema"]
    assert all(name.isascii() and fold(name)[0].isalpha() for name in schema["properties"])
    await relay.execute(relay.tool_call("api__go", dict.fromkeys(schema["properties"], "1")))
    assert dict(sent(api)[0].url.params) == {"名前": "1", "$top": "1"}


DIGITS = ["1.000000000000000001", "0.00005", "19.90", "1E+3", "123456789012345678901234.5"]
AMOUNT = {"method": "POST", "args": [{"name": "n", "type": "number"}]}


@pytest.mark.parametrize("digits", DIGITS)
async def test_a_number_is_sent_with_its_digits_in_each_call_format(load, api, digits):
    relay = load(manifest(**AMOUNT))
    for call in (f"!api go n={digits}", relay.tool_call("api__go", f'{{"n": {digits}}}')):
        await relay.execute(call, approve=True)
        assert sent(api)[-1].content.decode() == f'{{"n":{digits}}}'


async def test_a_programs_small_float_has_no_exponent(load, api):
    await load(manifest(**AMOUNT)).execute(Call("api", "go", {"n": 0.00005}), approve=True)
    assert sent(api)[0].content == b'{"n":0.00005}'


@pytest.mark.parametrize("rules", [{"type": "integer"}, {"type": "number", "max": 1}])
async def test_the_last_digit_counts_in_validation(exchange, rules):
    args = [{"name": "n", **rules}]
    result = await exchange(reply({}), line="!api go n=1.000000000000000001", args=args)
    assert "not 1.000000000000000001" in result.text


@pytest.mark.parametrize("digits", DIGITS)
@pytest.mark.parametrize("select", [None, "[?n > `0`]", "[{n: max([].n)}]"])
async def test_a_reply_shows_a_number_with_its_digits(exchange, digits, select):
    answer = httpx.Response(200, text=f'[{{"n": {digits}}}]', headers={"Content-Type": JSON})
    result = await exchange(answer, response={"select": select} if select else {})
    assert result.text == f"- n: {digits}"


def test_a_stored_call_keeps_its_digits():
    [call] = ANY.parse("!api go v=[1.000000000000000001, 0.10]")
    kind, body = to_record(ModelMessage("", calls=(call,)))
    [stored] = from_record(kind, json.loads(json.dumps(body))).calls
    assert str(stored) == "!api go v=[1.000000000000000001,0.10]"


FIELDS = [
    {"name": "nick"},
    {"name": "age", "type": "integer"},
    {"name": "role", "enum": ["a", "b"]},
    {"name": "tags", "type": "array"},
    {"name": "boss", "schema": {"allOf": [{"type": "object"}]}},
]


@pytest.mark.parametrize("name", [field["name"] for field in FIELDS])
async def test_null_clears_a_field_in_a_merge_patch(load, api, name):
    relay = load(manifest(method="PATCH", body="application/merge-patch+json", args=FIELDS))
    for call in (f"!api go {name}=null", relay.tool_call("api__go", {name: None})):
        await relay.execute(call, approve=True)
        assert json.loads(sent(api)[-1].content) == {name: None}


async def test_null_in_quotes_is_text_in_a_merge_patch(exchange, api):
    patch = {"method": "PATCH", "body": "application/merge-patch+json", "args": FIELDS}
    await exchange(reply({}), line='!api go nick="null"', **patch)
    assert sent(api)[0].content == b'{"nick":"null"}'


@pytest.mark.parametrize("name", ["nick", "age"])
async def test_null_is_refused_in_a_patch_that_does_not_take_it(exchange, name):
    result = await exchange(reply({}), line=f"!api go {name}=null", method="PATCH", args=FIELDS)
    assert "not null" in result.text


@pytest.mark.parametrize("kind", ["string", "array"])
async def test_a_reference_to_an_earlier_value_is_refused(exchange, api, kind):
    printed = render({"a": {"v": "x" * 200}, "b": {"v": "x" * 200}}).rpartition(": ")[2]
    result = await exchange(
        reply({}), line=f"!api go v={printed}", args=[{"name": "v", "type": kind}]
    )
    assert printed == "(same as a.v)"
    assert result.status == "invalid"
