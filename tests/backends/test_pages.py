"""Replies that come in pages."""

import re

import httpx
import pytest

from relay import Caller, Limits
from tests.support import manifest, reply, sent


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
async def test_pages_are_followed_to_the_budget_and_lead_on(exchange, api, way):
    command = {**PAGED, "pagination": {**way, "items": "items", "total": "total"}}
    assert "all 95 items" in (await exchange(paged, **command)).text

    line, seen = "!api go", []
    while line:
        text = (await exchange(paged, line=line, budget=600, **command)).text
        assert len(text) <= 600
        assert "of 95 in all" in text
        seen += re.findall(r"item-(\d+)", text)
        line = text.partition("For more: ")[2]
    assert seen == [str(n) for n in range(95)]
    assert {request.url.host for request in sent(api)} == {"api.example"}


async def test_a_missing_page_is_never_silent(exchange):
    pagination = {"type": "page", "argument": "page", "size": "size", "items": "items"}
    one = await exchange(paged, line="!api go size=10", pagination=pagination, **PAGED)
    assert one.text.endswith('For more: !api go size="10" page=2')
    assert (await exchange(paged, **PAGED)).text.endswith("For more: !api go page=2")
    first = {"items": [1, 2]}
    broken = await exchange(reply(first), httpx.Response(500), pagination=pagination, **PAGED)
    assert broken.status == "ok"
    assert "HTTP 500" in broken.text
    assert "page=2" in broken.text
    stuck = await exchange(lambda _: reply(first), pagination=pagination, **PAGED)
    assert "same page again" in stuck.text


async def test_pages_keep_fields_hidden_and_trust_the_apis_own_word(exchange):
    pages = [
        {"data": [{"id": n, "pin": 7}] * size, "more": n < 2} for n, size in enumerate((3, 2, 3))
    ]
    pagination = {"type": "page", "argument": "page", "items": "data", "next": "more"}
    hide = {"hide": ["data[].pin"]}
    text = (await exchange(*map(reply, pages), pagination=pagination, response=hide, **PAGED)).text
    assert "8 items" in text
    assert "pin" not in text


@pytest.mark.parametrize("paged", [{}, {"pagination": {"type": "link"}}])
@pytest.mark.parametrize(
    "link",
    [
        *("/go?after=x%2B2&size=2", "/go?page=2&after=x", "/go/2"),
        *("/go?page=2&max_id=9", "/go?page=2&account=9", "/go?page=2&since=", "/snapshot/9?page=2"),
    ],
)
async def test_a_link_that_no_argument_expresses_can_be_continued(load, api, paged, link):
    relay = load(manifest(**PAGED, **paged), limits=Limits(pages=1))
    api["all"].mock(side_effect=[reply([1], Link=f'<{link}>; rel="next"'), reply([2])])
    first = await relay.execute("!api go")
    [more] = relay.parse(first.text.partition("For more: ")[2])
    second = await relay.execute(more)
    assert second.call == more
    assert second.text.startswith("[2]")
    assert sent(api)[1].url == f"https://api.example{link}"


async def test_a_link_to_the_next_page_stays_with_its_origin_and_its_user(load, api):
    relay = load(manifest())
    api["all"].mock(return_value=reply([1], Link='<https://other.example/x?after=2>; rel="next"'))
    more = (await relay.execute("!api go")).text.partition("For more: ")[2]
    assert (await relay.execute(more, caller=Caller(user="other"))).status == "invalid"
    await relay.execute(more)
    assert sent(api)[1].url == "https://api.example/go?after=2"


async def test_an_argument_that_the_link_leaves_out_is_not_sent_again(load, api):
    relay = load(manifest(args=[{"name": "status"}, {"name": "cursor"}]))
    api["all"].mock(return_value=reply([1], Link='</go?cursor=x>; rel="next"'))
    await relay.execute((await relay.execute("!api go status=open")).text.partition("more: ")[2])
    assert sent(api)[1].url == "https://api.example/go?cursor=x"


@pytest.mark.parametrize("title", ["rel=next", "<b>; rel=next", 'a \\"; rel=next'])
async def test_a_links_title_does_not_make_it_the_next(exchange, title):
    links = f'</go?page=1>; title="{title}"; rel=prev, </go?page=3>; REL="last next"'
    result = await exchange(reply([1], Link=links), **PAGED)
    assert result.text.endswith("!api go page=3")


async def test_an_attached_file_is_no_link_to_a_page(load, api):
    relay, kind = load(manifest()), "application/vnd.relay.page-link+json"
    file = await relay.attach(b'["api","go",{},"https://api.example/admin"]', "next-page", kind)
    assert (await relay.execute(f"!assets next id={file.id}")).status == "invalid"
