"""Large JSON, of which only the start is rendered until the rest is read."""

import json
import re

import httpx
import pytest

from relay.replies.compact import render
from tests.support import manifest, reply

ROWS = [{"id": n, "note": f"note {n} " + "x" * 200, "late": n > 2000} for n in range(2600)]


async def first_page(load, api, value=ROWS, **command):
    api["all"].mock(return_value=reply(value))
    relay = load(manifest(**command))
    return relay, await relay.execute("!api go")


def following(result):
    return re.search("Read on: (.*)", result.text)[1]


def body(result):
    return result.text.partition("\n[Cut at")[0]


@pytest.mark.parametrize("rules", [{}, {"select": "[*]"}])
async def test_reading_on_continues_where_the_start_ended(load, api, rules):
    relay, first = await first_page(load, api, response=rules)
    second = await relay.execute(following(first))
    assert first.assets[0].is_unrendered
    assert len(body(second)) > 5000
    assert render(ROWS).startswith(f"{body(first)}\n{body(second)}\n")


async def test_the_end_can_be_read_searched_and_selected(load, api):
    relay, first = await first_page(load, api)
    id, length = first.assets[0].id, len(render(ROWS))
    end = await relay.execute(f"!assets read id={id} from={length - 300}")
    assert end.text == render(ROWS)[-300:]
    assert "2599|note 2599" in (await relay.execute(f'!assets search id={id} query="2599"')).text
    assert (await relay.execute(f'!assets select id={id} path="[-1].id"')).text == "2599"


async def test_a_hidden_field_is_not_kept(load, api):
    _, first = await first_page(load, api, response={"hide": ["late"]})
    assert b"late" not in first.assets[0].data


async def test_the_meaning_of_a_status_does_not_cost_the_rest(load, api):
    _, first = await first_page(load, api, response={"200": "Found."})
    assert first.assets[0].text == f"Found.\n{render(ROWS)}"


async def test_a_large_reply_with_little_to_show_is_not_cut(load, api):
    _, first = await first_page(load, api, [{"note": "x" * 600}] * 1000)
    assert "Cut at" not in first.text


@pytest.mark.parametrize(("depth", "is_read"), [(100, True), (101, False)])
async def test_brackets_in_text_do_not_count_as_depth(exchange, depth, is_read):
    text = "[" * depth + json.dumps(']"[[{\\') + "]" * depth
    result = await exchange(
        httpx.Response(200, text=text, headers={"Content-Type": "text/json"}),
        response={"hide": ["a"]},
    )
    assert ("withheld" not in result.text) == is_read
