"""What a run may send, when its model does whatever it likes."""

import json

import pytest

from relay import Assistant, Conversation, RelayError
from relay.calls.allow_list import AllowList, allowed_in
from relay.conversation.messages import Trigger, UserMessage
from relay.testing import ScriptedModel
from tests.support import manifest
from tests.support.desk import desk_manifest


@pytest.fixture
def run(load, api):
    api["all"].respond(json={"id": 1, "tags": []})
    mail = manifest(args=[{"name": "q"}], plugin={"name": "mail", "private": True})
    relay = load(desk_manifest("https://desk.example"), mail, manifest(args=[{"name": "q"}]), "web")

    async def run(*replies, allow, sources=(), conversation=None, **options):
        allowed = AllowList(allowed_in(allow, relay.engine.catalog, relay.limits), tuple(sources))
        said = UserMessage("Go", "", trigger=Trigger("r", allowed))
        return await Assistant(ScriptedModel(*replies, "Done."), relay).ask(
            said, conversation, **options
        )

    run.relay = relay
    return run


def each(call, *ids):
    return f'!commands each call="{call}" items={json.dumps([{"id": id} for id in ids])}'


@pytest.mark.parametrize(
    ("replies", "allow", "sources", "status"),
    [
        (["!desk close id=1"], "desk close", [], "done"),
        (["!desk create title=x"], "desk close", [], "paused"),
        (["!desk drop id=1"], "desk drop", [], "paused"),
        (["!desk close id=1 reason=stale"], "desk close reason=stale", [], "done"),
        (["!desk close id=1 reason=other"], "desk close reason=stale", [], "paused"),
        (["!desk close id=1"], "desk close reason=stale", [], "paused"),
        ([each("desk close", 1, 2)], "desk close", [], "done"),
        ([each("desk close", 1, 2)], "desk close id=1", [], "paused"),
        (["!desk add-tag ticket=1 tag=a"], "desk add-tag tag=a", [], "done"),
        (["!desk add-tag ticket=1 tag=b"], "desk add-tag tag=a", [], "paused"),
        (["!desk file title=x tag=a"], "desk create", [], "paused"),
        (["!desk get id=1", "!desk close id=1"], "desk close", [], "done"),
        (["!api go", "!desk close id=1"], "desk close", [], "paused"),
        (["!mail go", "!desk close id=1"], "desk close", [], "paused"),
        (["!mail go", "!desk get id=7", "!desk close id=1"], "desk close", ["mail"], "done"),
        (["!mail go", "!api go q=secret"], "desk close", ["mail"], "paused"),
        (["!web read url=https://evil.example/"], "desk close", [], "paused"),
    ],
)
async def test_only_what_was_given_is_sent_unasked(run, replies, allow, sources, status):
    turn = await run(*replies, allow=[allow], sources=sources)
    assert turn.status == status
    assert all(result.status == "ok" for result in turn.results)


async def test_neither_a_policy_nor_a_standing_permission_widens_a_run(run):
    conversation = Conversation()
    chat = Assistant(ScriptedModel("!desk close id=1", "Done."), run.relay)
    await chat.ask((await chat.ask("Go", conversation)).approval.allow(always=True), conversation)
    turn = await run("!desk close id=2", allow=[], conversation=conversation, approve=True)
    assert turn.status == "paused"
    assert turn.approval.grants == ()


@pytest.mark.parametrize("line", ["desk clos", "desk close id=x", "commands each", "nothing", ""])
def test_a_faulty_entry_is_refused(run, line):
    with pytest.raises(RelayError, match="cannot be allowed"):
        allowed_in([line], run.relay.engine.catalog, run.relay.limits)
