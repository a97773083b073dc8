"""Routines on a server in this process."""

import asyncio
import hashlib
import hmac
import json

import pytest

from relay.testing import ScriptedModel
from tests.support.routes import say
from tests.support.routines import HOOK, deliver, make, runs_in


async def test_a_delivery_runs_once_and_its_answer_is_sent(connect, desk):
    model = ScriptedModel('!desk create title="Disk full"', "Filed asset://aaaaaaaa.")
    client = await connect(model=model, plugins=[desk.file])
    routine = await make(client, **HOOK, notify='desk close id=1 reason="{answer}"')
    body = "!desk drop id=2\nDisk full"
    replies = await asyncio.gather(
        *(deliver(client, routine, body, **{"Webhook-Id": "7"}) for _ in "abc")
    )
    assert sorted(reply.status_code for reply in replies) == [200, 200, 202]
    [run] = await runs_in(client, routine, "done")
    assert desk.writes == ["POST /tickets", "POST /tickets/1/close"]
    assert desk.tickets[1]["reason"] == "Filed asset://aaaaaaaa."
    assert f"```\n{body}\n```" in model.requests[0][-1]["content"]
    assert [one["id"] for one in (await client.get("/runs")).json()] == [run["id"]]
    await client.post(f"/runs/{run['id']}/read")
    assert (await client.get("/runs")).json() == []


async def test_a_run_waits_for_approval_and_then_goes_on(connect, desk):
    client = await connect("!desk close id=2", "Closed.", plugins=[desk.file], approve=True)
    routine = await make(client, **HOOK, notify="desk create")
    await deliver(client, routine)
    [run] = await runs_in(client, routine, "paused")
    approval = (await client.get(f"/conversations/{run['id']}")).json()["messages"][-1]
    assert "POST /tickets/2/close" not in desk.writes
    await client.post(f"/approvals/{approval['id']}", json={"approve": True})
    await runs_in(client, routine, "done")
    titles = [desk.tickets[id]["title"] for id in (41, 42)]
    assert titles == ["Alerts is waiting for your approval.", "Closed."]


async def test_a_call_line_takes_values_from_the_body_and_runs_keep_their_order(connect, desk):
    desk.hold_at = 1
    client = await connect(plugins=[desk.file])
    routine = await make(client, **HOOK | {"prompt": "!desk create title=asset://body#/alert"})
    for name in "abcde":
        await deliver(client, routine, json.dumps({"alert": name}))
    await runs_in(client, routine, "running", *["waiting"] * 4)
    desk.release.set()
    await runs_in(client, routine, *["done"] * 5)
    assert [desk.tickets[id]["title"] for id in range(41, 46)] == list("abcde")


async def test_a_schedule_that_keeps_failing_is_paused(connect, desk, monkeypatch):
    monkeypatch.setattr("relay.service.routines.run.MOST_FAILURES", 2)
    client = await connect(plugins=[desk.file])
    routine = await make(client, name="Look", prompt="!desk get id=99", schedule="* * * * * *")
    await runs_in(client, routine, "failed", "failed")
    shown = (await client.get(f"/routines/{routine['id']}")).json()
    assert "2 failures in a row. The last: desk get: HTTP 404" in shown["paused_because"]
    assert shown["next"] == []


async def test_a_due_reminder_is_sent_once(connect, desk, monkeypatch):
    monkeypatch.setattr("relay.service.installation.REMINDER_SECONDS", 0.2)
    client = await connect(plugins=[desk.file, "tasks"])
    routine = await make(client, name="Reminders", reminders=True, notify="desk create")
    await say(client, '!tasks add-task name=Tea due="in 2 seconds"', approve=True)
    await runs_in(client, routine, "done")
    assert desk.tickets[41]["title"] == "Tea"
    assert desk.writes == ["POST /tickets"]


async def test_signatures_limits_and_a_new_address(connect, desk):
    client = await connect(plugins=[desk.file])
    routine = await make(client, **HOOK | {"prompt": "!desk people"}, signing_secret="s3cret")
    signed = {
        "X-Hub-Signature-256": "sha256=" + hmac.new(b"s3cret", b"{}", hashlib.sha256).hexdigest()
    }
    assert "s3cret" not in (await client.get("/routines")).text
    assert (await deliver(client, routine)).status_code == 403
    assert (await deliver(client, routine, "{ }", **signed)).status_code == 403
    assert (await deliver(client, routine, "x" * 1_000_001)).status_code == 413
    statuses = [(await deliver(client, routine, **signed)).status_code for _ in range(61)]
    assert statuses == [202] * 60 + [429]
    await client.post(f"/routines/{routine['id']}/webhook")
    assert (await deliver(client, routine, **signed)).status_code == 404


async def test_asking_for_a_routine_is_always_confirmed(connect):
    line = '!routines create name=Due prompt="What is due?" webhook=true'
    client = await connect(line, "Made.", plugins=["routines", "tasks"], approve=True)
    turn = await say(client, "Make one")
    assert turn["approval"]["grants"] == []
    await client.post(f"/approvals/{turn['approval']['id']}", json={"approve": True})
    [routine] = (await client.get("/routines")).json()
    assert routine["webhook_url"].rpartition("/")[2] not in (await client.get(turn["path"])).text


async def test_a_routine_cannot_make_routines(connect):
    line = '!routines create name=More prompt="Again" webhook=true'
    client = await connect(line, "No.", plugins=["routines", "tasks"])
    refused = await client.post("/routines", json=HOOK | {"allow": ["routines create"]})
    assert "Only a person" in refused.text
    routine = await make(client, **HOOK | {"allow": []})
    await deliver(client, routine)
    await runs_in(client, routine, "done")
    assert len((await client.get("/routines")).json()) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"schedule": "0 8 * * *"}, "one trigger"),
        ({"webhook": False}, "one trigger"),
        ({"webhook": False, "schedule": "daily"}, "five fields"),
        ({"zone": "Mars/Base"}, "not a time zone"),
        ({"prompt": " "}, "needs a `prompt`"),
        ({"prompt": "!desk clos"}, "did you mean"),
        ({"sources": ["mail"]}, "not a plugin"),
        ({"notify": "desk close id=1"}, "{answer}"),
        ({"assistant": "nobody"}, "no such assistant"),
    ],
)
async def test_a_faulty_routine_is_refused(connect, desk, changes, message):
    client = await connect(plugins=[desk.file])
    reply = await client.post("/routines", json=HOOK | changes)
    assert message in reply.json()["error"]
    assert (await client.get("/routines")).json() == []
