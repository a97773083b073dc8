"""An approval in words, and the user's corrections to it."""

import base64
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from relay import Assistant, Conversation, RelayError
from relay.calls.request import Request
from relay.conversation.messages import Started
from relay.conversation.records import from_entry, to_entry
from relay.testing import ScriptedModel
from tests.support import manifest, sent
from tests.support.commands import cli
from tests.support.desk import Desk, desk_manifest
from tests.support.mcp_gateway import both_backends
from tests.support.routes import say

ARGUMENTS = [
    {"name": "title", "required": True},
    {"name": "seats", "type": "integer", "max": 9, "default": 2},
    {"name": "at", "format": "date-time"},
    {"name": "price", "type": "number"},
]
BOOK = manifest(method="POST", description="Book a table", args=ARGUMENTS)
UPLOAD = [{"name": "photo", "type": "file", "encoding": "base64"}]


async def paused(relay, *replies, **options):
    model = ScriptedModel(*replies, "Done.")
    assistant = Assistant(model, relay, clock=lambda: datetime(2027, 1, 15, 9, tzinfo=UTC))
    chat = Conversation(zone=ZoneInfo("Asia/Tokyo"))
    return assistant, await assistant.ask("Go", chat, **options)


def values(summary):
    return {one.name: one.text for one in summary.given}


def bodies(api):
    return [json.loads(request.content) for request in sent(api)]


@both_backends
async def test_the_values_are_those_that_will_be_sent(load):
    _, turn = await paused(load(BOOK), "!api go title=Tea at=2h")
    assert turn.approval.summary.action == "Book a table"
    at = "Friday 15 January 2027, 20:00 JST"
    assert values(turn.approval.summary) == {"title": "Tea", "seats": "2", "at": at}


@pytest.mark.parametrize("body", ["json", "form"])
async def test_a_file_is_named_and_never_stored(load, api, body):
    relay, data = load(manifest(method="POST", body=body, args=UPLOAD)), bytes(range(256)) * 4000
    photo = await relay.attach(data, "cat.png")
    assistant, turn = await paused(relay, f"!api go photo={photo.handle}")
    assert values(turn.approval.summary)["photo"].startswith("cat.png (1")
    await assistant.ask(turn.approval.allow(), turn.conversation)
    assert len(json.dumps([to_entry(one) for one in turn.conversation.messages])) < 5000
    assert len(sent(api)[0].content) >= len(base64.b64encode(data))


async def test_an_approval_from_an_older_relay_has_no_words_and_takes_no_changes(load):
    _, turn = await paused(load(BOOK), "!api go title=Tea")
    entry = to_entry(turn.approval)
    del entry["summary"], entry["correctable"]
    old = from_entry(entry)
    assert old.summary is None
    with pytest.raises(RelayError, match="correctable"):
        old.changes_by_call(old.allow(changes={"title": "Rum"}))


@both_backends
async def test_the_corrected_call_is_sent_and_the_model_is_told(load, api):
    assistant, turn = await paused(load(BOOK), "!api go title=Tea at=2h price=1")
    changes = {"seats": "4", "at": "2027-01-16T08:00", "price": None}
    await assistant.ask(turn.approval.allow(changes=changes), turn.conversation)
    assert bodies(api) == [{"title": "Tea", "seats": 4, "at": "2027-01-16T08:00:00+09:00"}]
    assert "corrected `at`, `price`, `seats`" in assistant.model.requests[-1][-1]["content"]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"seats": 10}, "at most 9"),
        ({"sets": 1}, "not an argument"),
        ({"title": None}, "Missing"),
        ({"price": float("nan")}, "no NaN"),
    ],
)
async def test_a_faulty_correction_leaves_the_approval_open(load, api, changes, fault):
    assistant, turn = await paused(load(BOOK), "!api go title=Tea")
    with pytest.raises(RelayError, match=fault):
        await assistant.ask(turn.approval.allow(changes=changes), turn.conversation)
    await assistant.ask(turn.approval.allow(), turn.conversation)
    assert bodies(api) == [{"title": "Tea", "seats": 2}]


@pytest.mark.parametrize(("has_started", "count"), [(False, 1), (True, 0)])
async def test_a_correction_outlasts_a_crash(load, api, has_started, count):
    assistant, turn = await paused(load(BOOK), "!api go title=Tea", "Booked.")
    decision = turn.approval.allow(changes={"price": "0.10000000000000000001"})
    await assistant.ask(decision, turn.conversation)
    messages = turn.conversation.messages
    end = next(at for at, one in enumerate(messages) if isinstance(one, Started)) + has_started
    stored = [from_entry(json.loads(json.dumps(to_entry(one)))) for one in messages[:end]]
    again = await assistant.ask(None, Conversation(messages=stored))
    assert [request.content for request in sent(api)[1:]] == [sent(api)[0].content] * count
    assert "price=0.10000000000000000001" in again.results[0].text


async def test_the_model_cannot_send_the_uncorrected_call_afterwards(load, api):
    assistant, turn = await paused(load(BOOK), "!api go title=Tea", "!api go title=Tea")
    decision = turn.approval.allow(always=True, changes={"title": "Rum"})
    await assistant.ask(decision, turn.conversation)
    assert [body["title"] for body in bodies(api)] == ["Rum"]


async def test_a_correction_that_may_pass_on_private_data_is_asked_about(load, api):
    diary = manifest("https://diary.example", plugin={"name": "diary", "private": True})
    assistant, turn = await paused(load(BOOK, diary), "!diary go", "!api go title=Go")
    assert turn.approval.concern is None
    again = await assistant.ask(turn.approval.allow(changes={"title": "ok"}), turn.conversation)
    assert "from diary" in again.approval.concern
    assert len(sent(api)) == 1
    await assistant.ask(again.approval.allow(), turn.conversation)
    assert json.loads(sent(api)[1].content)["title"] == "ok"


async def test_correcting_one_of_several_calls(load, api):
    calls = "\n".join(f"!api go title={title}" for title in "ABC")
    assistant, turn = await paused(load(BOOK), calls)
    with pytest.raises(RelayError, match="Row 2: `seats`"):
        await assistant.ask(turn.approval.allow(changes={2: {"seats": 10}}), turn.conversation)
    decision = turn.approval.allow(skip=[0], changes={1: {"title": "Rum"}})
    await assistant.ask(decision, turn.conversation)
    assert [body["title"] for body in bodies(api)] == ["Rum", "C"]


async def test_correcting_an_inner_assistants_call(load, api):
    relay = load(BOOK, {"name": "clerk", "plugins": ["api"], "asPlugin": True})
    assistant, turn = await paused(relay, "!clerk ask request=x", "!api go title=Tea", "Booked.")
    await assistant.ask(turn.approval.allow(changes={"title": "Rum"}), turn.conversation)
    assert [body["title"] for body in bodies(api)] == ["Rum"]


@pytest.fixture
async def desk(serve, tmp_path):
    desk = Desk()
    desk.file = tmp_path / "desk.json"
    desk.file.write_text(json.dumps(desk_manifest(await serve(desk.handle))))
    return desk


async def decide(client, turn, **body):
    path = f"/approvals/{turn['approval']['id']}"
    return await client.post(path, json={"approve": True, **body})


async def test_corrected_steps_show_their_new_write_first(connect, desk):
    client = await connect(plugins=[desk.file])
    turn = await say(client, "!desk add-tag ticket=2 tag=red")
    again = (await decide(client, turn, changes={"tag": "blue"})).json()
    [row] = again["approval"]["rows"]
    assert [one["text"] for one in row["summary"]["arguments"]] == ["2", '["blue"]']
    assert desk.writes == []
    await decide(client, again)
    assert desk.tickets[2]["tags"] == ["blue"]


async def test_steps_cannot_be_corrected_after_a_write(connect, desk):
    client = await connect(plugins=[desk.file])
    second = (await decide(client, await say(client, "!desk file title=A tag=b"))).json()
    assert (await decide(client, second, changes={"title": "B"})).status_code == 400


async def test_a_correction_works_once_and_is_audited(connect, desk):
    client = await connect(plugins=[desk.file])
    turn = await say(client, "!desk close id=1")
    assert (await decide(client, turn, changes={"id": "x"})).status_code == 400
    await decide(client, turn, changes={"id": 2})
    assert (await decide(client, turn, changes={"id": 3})).status_code == 409
    assert desk.writes == ["POST /tickets/2/close"]
    assert "/tickets/2/close" in (await cli("approvals")).out


def test_a_program_is_named_in_place_of_its_digest():
    names = {"plugin": "files", "command": "save", "effect": "write", "method": "CALL"}
    request = Request(**names, url="stdio://0a1b2c#save", headers={})
    assert str(request) == "CALL stdio://files#save"


async def test_the_terminal_leads_with_the_words():
    ran = await cli("chat", stdin='!tasks add-task name="Tea\\ndue: never"\nn\n')
    words = "Add a task or reminder · tasks (built in)\n    name: Tea\n      | due: never\n"
    assert ran.err.index(words) < ran.err.index("POST http")
