"""`relay chat --allow`."""

import json

import pytest

from tests.support import chat_server
from tests.support.commands import cli
from tests.support.desk import Desk, desk_manifest


@pytest.fixture
async def chat(serve, tmp_path):
    desk, file = Desk(), tmp_path / "desk.json"
    file.write_text(json.dumps(desk_manifest(await serve(desk.handle))))

    async def chat(reply, *options, stdin=""):
        chat.url = await serve(chat_server(reply, "Done.", seen=chat.seen))
        model = ("--model", "m", "--base-url", chat.url)
        return await cli("chat", "-p", file, *model, *options, "Go", stdin=stdin)

    chat.desk, chat.seen = desk, []
    return chat


@pytest.mark.parametrize(
    ("reply", "entry", "writes"),
    [
        ("!desk close id=1", "desk close", 1),
        ("!desk close id=1", "desk close id=1", 1),
        ("!desk close id=2", "desk close id=1", 0),
        ("!desk create title=x", "desk close", 0),
        ('!commands each call="desk close" items=[{"id":1},{"id":2}]', "desk close", 2),
    ],
)
async def test_only_what_is_named_is_sent(chat, reply, entry, writes):
    finished = await chat(reply, "--allow", entry)
    assert len(chat.desk.writes) == writes
    assert finished.code == (0 if writes else 1)


async def test_a_destructive_command_asks_all_the_same(chat):
    finished = await chat("!desk drop id=1", "--allow", "desk drop")
    assert finished.err.startswith("`desk drop` cannot be undone, so it always asks.")
    assert chat.desk.writes == []


async def test_a_misspelt_entry_is_refused_before_the_model_is_asked(chat):
    finished = await chat("Hello", "--allow", "desk clos")
    assert "cannot be allowed" in finished.err
    assert chat.seen == []


async def test_the_other_writes_share_one_approval(chat):
    reply = "!desk create title=a\n!desk close id=1\n!desk create title=b"
    finished = await chat(reply, "--allow", "desk close", stdin="y\n")
    assert "Send these 2?" in finished.err
    assert chat.desk.writes == ["POST /tickets", "POST /tickets/1/close", "POST /tickets"]


async def test_yes_does_not_widen_it(chat):
    finished = await chat("!desk create title=a", "--allow", "desk close", "--yes")
    assert "`yes` does not apply" in finished.err
    assert chat.desk.writes == []


async def test_yes_makes_no_routine(chat):
    reply = "!routines create name=x prompt=Go webhook=true"
    finished = await chat(reply, "-p", "routines", "--yes")
    assert "needs a person" in finished.err
    model = ("--model", "m", "--base-url", chat.url)
    resumed = await cli("chat", "-p", "routines", *model, "--yes", "--json", "--resume", "last")
    assert json.loads(resumed.out)["status"] == "paused"
    assert (await cli("routine", "list")).out == ""
