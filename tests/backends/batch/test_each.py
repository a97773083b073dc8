import asyncio
import json
import re

import pytest

from relay import Assistant, Conversation, Limits, RelayError
from relay.conversation.messages import Progress
from relay.testing import ScriptedModel
from tests.support import manifest


def each(call, ids, key="id"):
    return f'!commands each call="desk {call}" items={json.dumps([{key: id} for id in ids])}'


def closed(*ids):
    return [f"POST /tickets/{id}/close" for id in ids]


def handle_in(text):
    return re.search(r"asset://\w+", text)[0]


async def test_many_items_take_one_approval(assistant, desk):
    helper = assistant(each("close reason=stale", range(1, 41)))
    turn = await helper.ask("Close them")
    assert len(turn.approval.rows) == 40
    assert desk.writes == []
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.writes == closed(*range(1, 41))
    assert desk.tickets[40]["reason"] == "stale"
    assert turn.results[0].text.startswith("40 of 40 done.")


async def test_unticked_rows_are_not_sent(assistant, desk):
    helper = assistant(each("close", [1, 2, 3]))
    turn = await helper.ask("Close them")
    with pytest.raises(RelayError, match="3 rows"):
        await helper.ask(turn.approval.allow(skip=[3]), turn.conversation)
    turn = await helper.ask(turn.approval.allow(skip=[1]), turn.conversation)
    assert desk.writes == closed(1, 3)
    assert "Left out by the user: id=2" in turn.results[0].text


async def test_a_callback_is_asked_once(relay, desk):
    asked = []

    async def approve(request):
        asked.append(request)
        return False

    result = await relay.execute(each("drop", [1, 2]), approve=approve)
    [request] = asked
    assert (request.command, request.effect) == ("drop", "destructive")
    assert [part.request.url for part in request.parts] == [
        f"{desk.url}/tickets/{n}" for n in (1, 2)
    ]
    assert result.status == "denied"
    assert desk.writes == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (each("close", [1, "x", 3]), "item 2"),
        (each("close id=1", [2]), "both in `call` and in an item"),
        (each("close", range(501)), "limit `items`"),
        (each("set", [1]), "not a command of desk"),
        (each("assign to=nobody", [1, 2], "ticket"), "Nothing in the list matches"),
        ('!commands each call="desk close" items=[1,2]', "list of objects"),
        ('!commands each call="desk close" items=asset://aaaaaaaa', "no asset"),
        ('!commands each call="commands each" items=[{}]', "on its own"),
    ],
)
async def test_one_invalid_item_holds_back_all(relay, desk, line, message):
    result = await relay.execute(line, approve=True)
    assert result.status == "invalid"
    assert message in result.text
    assert desk.writes == []


async def test_the_summary_names_each_failure(relay, desk):
    desk.broken |= set(closed(2, 4))
    result = await relay.execute(each("close", [1, 2, 3, 4, 99]), approve=True)
    assert result.status == "failed"
    assert result.text.startswith("2 of 5 done, 3 failed.\nFailed: id=2, id=4: HTTP 409")
    assert "Failed: id=99: HTTP 404" in result.text


async def test_items_come_from_an_earlier_result(relay, desk):
    handle = handle_in((await relay.execute("!desk list")).text)
    path = "[?contains(tags, 'old')].{id: id}"
    await relay.execute(
        f'!commands each call="desk close" items={handle} path="{path}"', approve=True
    )
    assert desk.writes == closed(*range(1, 41, 2))


async def test_reads_need_no_approval_and_show_their_replies(relay):
    result = await relay.execute(each("get", [1, 2]))
    assert result.status == "ok"
    assert "Ticket 2" in result.text


async def test_steps_for_many_items_take_one_approval(assistant, desk):
    helper = assistant(each("assign to=red", [1, 2, 3], "ticket"))
    turn = await helper.ask("Assign them")
    assert desk.requests == ["GET /people"]
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    assert turn.status == "done"
    assert [desk.tickets[id]["owner"] for id in (1, 2, 3)] == [10, 10, 10]


async def test_items_that_change_one_thing_lose_no_update(relay, desk):
    await relay.execute(each("add-tag ticket=2", "abc", "tag"), approve=True)
    assert desk.tickets[2]["tags"] == ["a", "b", "c"]


async def test_a_stop_ends_the_write_on_its_way_and_sends_no_more(assistant, desk):
    desk.hold_at, conversation = 3, Conversation()
    helper = assistant(each("close", range(1, 11)))
    task = asyncio.create_task(helper.ask("Go", conversation, approve=True))
    await desk.held.wait()
    task.cancel()
    await asyncio.sleep(0)
    desk.release.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert desk.writes == closed(1, 2, 3)
    assert "(3): id=1, id=2, id=3" in conversation.messages[-2].text


async def test_after_a_crash_the_rest_is_sent_and_nothing_twice(assistant, relay, desk):
    helper = assistant(each("close", range(1, 6)))
    turn = await helper.ask("Go")
    messages = (await helper.ask(turn.approval.allow(), turn.conversation)).conversation.messages
    [cut] = (
        at
        for at, one in enumerate(messages)
        if isinstance(one, Progress) and (one.item, one.status) == (2, "started")
    )
    desk.requests.clear()
    turn = await Assistant(ScriptedModel("Done."), relay).ask(
        None, Conversation(messages=messages[: cut + 1])
    )
    assert desk.writes == closed(4, 5)
    assert turn.results[0].status == "unknown"
    assert "4 of 5 done, 1 in doubt.\nIn doubt: id=3" in turn.results[0].text


async def test_private_items_ask_before_they_leave(relay_with, desk):
    other = manifest(desk.url, endpoint="/tickets", plugin={"private": True})
    relay = await relay_with(others=[other])
    handle = handle_in((await relay.execute("!api go")).text)
    result = await relay.execute(
        f'!commands each call="desk get" items={handle} path="[].{{id: id}}"'
    )
    assert result.status == "pending"
    assert "from api to desk" in result.request.question.concern


async def test_several_writes_of_a_reply_share_an_approval(assistant, desk):
    lines = [
        "!desk close id=1",
        "!desk get id=1",
        "!desk add-tag ticket=2 tag=x",
        "!desk close id=1",
        "!desk drop id=3",
        "!desk close id=4",
    ]
    helper = assistant("\n".join(lines))
    turn = await helper.ask("Go")
    assert [row.index for row in turn.approval.rows] == [0, 2, 4, 5]
    assert turn.approval.effect == "destructive"
    turn = await helper.ask(turn.approval.allow(skip=[2]), turn.conversation)
    assert desk.writes == [*closed(1), "PATCH /tickets/2", *closed(4)]
    assert [one.status for one in turn.results] == ["ok", "ok", "ok", "invalid", "denied", "ok"]


async def test_declining_a_shared_approval_declines_all(assistant, desk):
    helper = assistant("!desk close id=1\n!desk close id=2")
    turn = await helper.ask("Go")
    turn = await helper.ask(turn.approval.decline(), turn.conversation)
    assert [one.status for one in turn.results] == ["denied", "denied"]
    assert desk.writes == []


def many(desk, count=500):
    desk.tickets = {
        n: {"id": n, "tags": ["a", "b"][: n % 3], "cost": 0.1} for n in range(1, count + 1)
    }


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("sum([].cost)", "50.0"),
        ("avg([].cost)", "0.1"),
        ("count_by(@, &tags)", "a: 334\nb: 167\nnull: 166"),
        ("reverse(sort_by(@, &id))[0].id", "500"),
        (
            "items(group_by(@, &tags))[*].{tag: [0], cost: sum([1][].cost)} | [1]",
            "tag: b\ncost: 16.7",
        ),
    ],
)
async def test_a_question_about_a_whole_list(relay, desk, path, answer):
    many(desk)
    result = await relay.execute(f'!commands all call="desk list" path="{path}"')
    assert result.text.startswith(f"{answer}\n\nThe list of 500 is kept as asset://")


async def test_a_whole_list_stays_out_of_the_result(relay, desk):
    many(desk)
    result = await relay.execute('!commands all call="desk list"')
    assert len(result.text) < 400
    counted = await relay.execute(f'!assets select id={handle_in(result.text)} path="length(@)"')
    assert counted.text == "500"


@pytest.mark.parametrize("line", ["!desk list", "!desk list page=10"])
async def test_a_total_over_some_pages_says_so_first(relay_with, desk, line):
    many(desk)
    relay = await relay_with(budget=2000)
    handle = handle_in((await relay.execute(line)).text)
    result = await relay.execute(f'!assets select id={handle} path="sum([].cost)"')
    assert result.text.startswith("This covers only part of the list")
    assert 'For all of it: !commands all call="desk list"' in result.text


async def test_a_list_that_ends_at_a_limit_says_so_first(relay_with, desk):
    many(desk)
    relay = await relay_with(limits=Limits(list_pages=2))
    result = await relay.execute('!commands all call="desk list" path="length(@)"')
    assert result.text.startswith("This covers only part of the list: 100 items of 500.")


async def test_a_whole_list_is_only_read(relay, desk):
    result = await relay.execute('!commands all call="desk drop id=1"', approve=True)
    assert result.status == "invalid"
    assert desk.writes == []


async def test_a_policy_for_one_address_does_not_let_longer_ones_through(relay, desk):
    async def approve(request):
        return request.url == f"{desk.url}/tickets/1"

    await relay.execute(each("drop", [1, 12]), approve=approve)
    assert desk.writes == []


async def test_lists_that_are_read_for_many_items_say_first_if_they_are_partial(relay_with, desk):
    many(desk)
    relay = await relay_with(limits=Limits(pages=1))
    result = await relay.execute(each("list", [1], "page"))
    assert result.text.startswith("This covers only part of the list for page=1.")
    assert "For more: !desk list page=2" in result.text


async def test_an_answer_names_the_fields_that_a_path_can_use(relay):
    result = await relay.execute('!commands all call="desk list" path="sum([].price)"')
    assert result.text.endswith("Its fields: id, title, tags, cost.")


async def test_items_that_expire_half_way_leave_a_report_of_what_was_sent(relay_with, desk):
    relay = await relay_with()
    titles = await relay.attach(b'[{"title":"a"}]', "titles.json")
    model = ScriptedModel(f'!commands each call="desk file tag=t" items={titles.handle}', "Done.")
    turn = await Assistant(model, relay).ask("Go")
    turn = await Assistant(model, relay).ask(turn.approval.allow(), turn.conversation)
    without_assets = Assistant(model, await relay_with())
    turn = await without_assets.ask(turn.approval.allow(), turn.conversation)
    assert turn.results[0].status == "failed"
    assert 'not to be repeated (1): title="a": create' in turn.results[0].text
