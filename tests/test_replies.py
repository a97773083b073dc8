"""What a model reads of a reply: shaping, pages and jobs."""

import json
import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.replies.compact import render
from relay.replies.selection import SelectionError, select
from tests.support import manifest, sent


@pytest.fixture
def call(load, api):
    async def call(*replies, line="!api go", budget=None, **command):
        api["all"].mock(side_effect=replies[0] if callable(replies[0]) else list(replies))
        return await load(manifest(**command), budget=budget).execute(line, approve=True)

    return call


def reply(body, status=200, **headers):
    return httpx.Response(status, json=body, headers=headers)


def test_records_become_a_table():
    rows = [
        {"id": 1, "user": {"name": "Ann"}, "state": "open", "tags": ["a", "b"], "due": None},
        {"id": 2, "user": {"name": "B|o"}, "state": "open", "tags": ["c d", "e"], "due": ""},
    ]
    assert render({"total": 2, "rows": rows}).split("\n") == [
        "total: 2",
        "rows:",
        " all 2 have:",
        "  state: open",
        " id|user.name|tags|due",
        " 1|Ann|[a b]|null",
        ' 2|"B|o"|[c d, e]|""',
    ]


def leaves(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text('ab |,\n"[', max_size=6),
        lambda inner: (
            st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["a", "b", "a.b"]), inner)
        ),
    )
)
def test_no_value_is_lost(value):
    text = render(value)
    for leaf in leaves(value):
        assert json.dumps(leaf) in text or (isinstance(leaf, str) and leaf in text)


async def test_long_numbers_keep_their_digits(call):
    body = '{"a": 0.12345678901234567890, "b": 12345678901234567890, "c": 1e400}'
    result = await call(
        httpx.Response(200, text=body, headers={"content-type": "application/json"})
    )
    assert result.text == "a: 0.12345678901234567890\nb: 12345678901234567890\nc: 1e400"


@pytest.mark.parametrize(
    ("response", "answer", "status", "text"),
    [
        ({"select": "a[].b"}, reply({"a": [{"b": 1}, {"b": 2}]}), "ok", "[1 2]"),
        ({"select": "a", "empty": "None."}, reply({"a": []}), "ok", "None."),
        ({"failed": "!ok", "empty": "Done."}, httpx.Response(204), "ok", "Done."),
        (
            {"select": "[?p > `1`].p"},
            httpx.Response(200, text='[{"p": 1.50000000000000001}]'),
            "ok",
            "[1.5]",
        ),
        ({"empty": "Done."}, httpx.Response(204), "ok", "Done."),
        (
            {"hide": ["u.key", "pin"]},
            reply({"u": {"key": 1, "pin": 2}, "key": 3}),
            "ok",
            "u: {}\nkey: 3",
        ),
        (
            {"error": "e.m"},
            reply({"e": {"m": "No"}, "x": 1}, 400),
            "failed",
            "HTTP 400 Bad Request: No",
        ),
        (
            {"404": "No such note."},
            httpx.Response(404),
            "failed",
            "HTTP 404 Not Found: No such note.",
        ),
        (
            {"failed": "!ok", "error": "e"},
            reply({"ok": False, "e": "No"}),
            "failed",
            "The API reports a failure: No",
        ),
        ({}, reply({"encoding": "base64", "content": "Q2Fm\nw6k="}), "ok", "content: Café"),
        ({"base64": ["data"]}, reply({"data": "aGk=", "id": "aGk="}), "ok", "data: hi\nid: aGk="),
    ],
)
async def test_the_response_field(call, response, answer, status, text):
    result = await call(answer, response=response)
    assert (result.status, result.text) == (status, text)


@pytest.mark.parametrize("selection", ["missing", "length(n)"])
async def test_a_success_that_strays_is_still_a_success(call, selection):
    result = await call(
        reply({"n": 5, "m": [1]}), method="POST", response={"select": selection, "empty": "None."}
    )
    assert (result.status, result.text.startswith("n: 5")) == ("ok", True)


@pytest.mark.parametrize(
    "expression",
    [
        "|".join(["[@,@]"] * 60),
        "|".join(["[@,@][]"] * 60),
        "|".join(["to_string([@,@])"] * 60),
        "join(to_string(@), @)",
        "(" * 900 + "@" + ")" * 900,
    ],
    ids=range(5),
)
def test_a_selection_is_bounded(expression):
    with pytest.raises(SelectionError):
        select(expression, ["x"] * 50_000)


async def test_a_page_becomes_its_main_text(call):
    prose = "The harbour opened in spring, and ships came from far away to trade. " * 8
    page = (
        "<html><title>Harbour</title><script>track()</script><nav><a href='/'>Home</a></nav>"
        f"<article><p>{prose} See <a href='/more'>more</a>.</p></article>"
        "<footer>Legal</footer></html>"
    )
    text = (await call(httpx.Response(200, html=page))).text
    assert "The harbour opened" in text
    assert "[more](https://api.example/more)" in text
    assert not re.search("track|Home|Legal|<", text)
    error = await call(httpx.Response(502, html="<h1>Bad gateway</h1><p>Try later</p>"))
    assert error.text == "HTTP 502 Bad Gateway: Bad gateway\nTry later"


def paged(request):
    """95 items, ten at a time, in each way of paging."""
    query = request.url.params
    start = int(query.get("at", 0)) or (int(query.get("page", 1)) - 1) * 10
    more = start + 10 < 95
    items = [{"name": f"item-{n}", "n": n} for n in range(start, min(start + 10, 95))]
    link = (
        {"Link": f'<https://inner.example/go?page={start // 10 + 2}>; rel="next"'} if more else {}
    )
    return reply({"items": items, "next": start + 10 if more else None, "total": 95}, **link)


PAGED = {
    "args": [
        {"name": "page", "type": "integer"},
        {"name": "at", "type": "integer"},
        {"name": "size"},
    ]
}
WAYS = [
    {"type": "link"},
    {"type": "page", "argument": "page"},
    {"type": "offset", "argument": "at"},
    {"type": "cursor", "argument": "at", "next": "next"},
]


@pytest.mark.parametrize("way", WAYS, ids=lambda way: way["type"])
async def test_pages_are_followed_to_the_budget_and_lead_on(call, api, way):
    command = {**PAGED, "pagination": {**way, "items": "items", "total": "total"}}
    assert "all 95 items" in (await call(paged, **command)).text

    line, seen = "!api go", []
    while line:
        text = (await call(paged, line=line, budget=600, **command)).text
        assert len(text) <= 600
        assert "of 95 in all" in text
        seen += re.findall(r"item-(\d+)", text)
        line = text.partition("For more: ")[2]
    assert seen == [str(n) for n in range(95)]
    assert {request.url.host for request in sent(api)} == {"api.example"}


async def test_a_missing_page_is_never_silent(call):
    pagination = {"type": "page", "argument": "page", "size": "size", "items": "items"}
    one = await call(paged, line="!api go size=10", pagination=pagination, **PAGED)
    assert one.text.endswith('For more: !api go size="10" page=2')
    assert (await call(paged, **PAGED)).text.endswith("For more: !api go page=2")
    first = {"items": [1, 2]}
    broken = await call(reply(first), httpx.Response(500), pagination=pagination, **PAGED)
    assert (broken.status, "HTTP 500" in broken.text, "page=2" in broken.text) == ("ok", True, True)
    stuck = await call(lambda _: reply(first), pagination=pagination, **PAGED)
    assert "same page again" in stuck.text


async def test_pages_keep_fields_hidden_and_trust_the_apis_own_word(call):
    pages = [
        {"data": [{"id": n, "pin": 7}] * size, "more": n < 2} for n, size in enumerate((3, 2, 3))
    ]
    pagination = {"type": "page", "argument": "page", "items": "data", "next": "more"}
    hide = {"hide": ["data[].pin"]}
    text = (await call(*map(reply, pages), pagination=pagination, response=hide, **PAGED)).text
    assert ("8 items" in text, "pin" in text) == (True, False)
    opaque = await call(reply([1], Link='</go?after=2&size=2>; rel="next"'), **PAGED)
    assert "narrower request" in opaque.text


JOB = {
    "method": "POST",
    "poll": {"endpoint": "/jobs/{id}", "until": "state == 'done'"},
    "response": {"failed": "state == 'failed'"},
}
RUNNING = {"id": "a/b", "state": "running"}


@pytest.mark.parametrize(("state", "status"), [("done", "ok"), ("failed", "failed")])
async def test_a_job_is_followed_to_its_end(call, api, state, status):
    result = await call(reply(RUNNING, 202), reply(RUNNING), reply({"state": state}), **JOB)
    assert (result.status, state in result.text) == (status, True)
    assert [(r.method, r.url.raw_path) for r in sent(api)[1:]] == [("GET", b"/jobs/a%2Fb")] * 2


async def test_a_job_that_does_not_end_is_not_a_success(call, api):
    result = await call(lambda _: reply(RUNNING, 202), timeout=0.3, **JOB)
    assert (result.status, "a/b" in result.text) == ("unknown", True)
    assert "may not have finished" in (await call(reply({}, 202), method="POST")).text


async def test_a_job_at_a_location(call):
    done = await call(reply({}, 202, Location="/j/1"), reply({"a": 1}), method="POST", poll={})
    assert done.text == "a: 1"
    away = await call(reply({}, 202, Location="https://other.example/"), method="POST", poll={})
    assert away.status == "unknown"
