"""Runs whose routine, plugin, conversation or user changes, and odd deliveries."""

import asyncio
import json
import logging
import threading

import pytest
from dbos import DBOS

from relay.errors import UnavailableError
from relay.testing import ScriptedModel
from tests.support.commands import succeed
from tests.support.routes import settled
from tests.support.routines import HOOK, deliver, make, runs_in
from tests.support.waiting import until

TWO_WRITES = "!desk create title=a", "!desk create title=b", "Done."
LINE = HOOK | {"prompt": "!desk create title=a"}


class SilentModel:
    def __init__(self):
        self.asked = asyncio.Event()

    async def stream(self, messages, **options):
        self.asked.set()
        yield await asyncio.Future()


async def test_deleting_a_routine_stops_its_run(connect, desk):
    client = await connect(model=(model := SilentModel()), plugins=[desk.file])
    routine = await make(client, **HOOK, notify="desk create")
    run = (await deliver(client, routine)).json()["id"]
    await deliver(client, routine)
    await model.asked.wait()
    await client.delete(f"/routines/{routine['id']}")
    assert (await settled(client, f"/conversations/{run}"))[-1]["reason"] == "interrupted"
    assert desk.writes == []
    assert (await deliver(client, routine)).status_code == 404


async def test_removing_a_user_ends_their_routines_and_their_run(team, desk, database, caplog):
    desk.hold_at = 1
    client_of = await team(*TWO_WRITES, database=database, plugins=[str(desk.file)])
    ada = await client_of("ada")
    routine = await make(ada, **HOOK, notify="desk create")
    await deliver(ada, routine)
    await desk.held.wait()
    await make(ada, name="Look", prompt="!desk people", schedule="* * * * * *")
    await succeed("user", "remove", "ada", "--database", database)
    desk.release.set()
    namesake = await client_of("ada")
    assert (await deliver(namesake, routine)).status_code == 404
    assert (await namesake.get("/routines")).json() == []
    await asyncio.sleep(1)  # For a request that was on its way.
    before = list(desk.requests)
    await asyncio.sleep(2.5)
    assert desk.requests == before
    assert desk.writes == ["POST /tickets"]
    assert (await namesake.get("/conversations")).json() == []
    assert [record for record in caplog.records if record.exc_info] == []


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"paused": True}, "The routine was paused."),
        (
            {
                "webhook": False,
                "reminders": True,
                "prompt": "",
                "allow": [],
                "notify": "desk create",
            },
            "Its trigger was changed.",
        ),
    ],
)
async def test_a_change_lets_a_run_end_and_drops_those_that_wait(connect, desk, changes, problem):
    desk.hold_at = 1
    client = await connect(plugins=[desk.file])
    routine = await make(client, **LINE)
    await deliver(client, routine)
    await deliver(client, routine, b"\xff")
    await runs_in(client, routine, "running", "waiting")
    await desk.held.wait()
    (await client.patch(f"/routines/{routine['id']}", json=changes)).raise_for_status()
    desk.release.set()
    assert (await runs_in(client, routine, "done", "failed"))[1]["problem"] == problem
    assert desk.writes == ["POST /tickets"]


async def test_a_run_that_waits_has_the_rights_of_the_edited_routine(connect, desk):
    desk.hold_at = 1
    client = await connect(plugins=[desk.file])
    routine = await make(client, **LINE)
    await deliver(client, routine)
    await deliver(client, routine)
    await desk.held.wait()
    await client.patch(f"/routines/{routine['id']}", json={"allow": []})
    desk.release.set()
    await runs_in(client, routine, "done", "paused")
    assert desk.writes == ["POST /tickets"]


async def test_run_now_from_two_places_is_one_run_and_works_while_paused(connect, desk):
    client = await connect(plugins=[desk.file])
    routine = await make(client, **LINE)
    path = f"/routines/{routine['id']}"
    await client.patch(path, json={"paused": True})
    assert (await deliver(client, routine)).status_code == 409
    await asyncio.gather(*(client.post(f"{path}/run") for _ in range(4)))
    await runs_in(client, routine, "done")
    await client.post(f"{path}/run")
    await runs_in(client, routine, "done", "done")


@pytest.mark.parametrize(("prompt", "status"), [("!desk close id=1", "paused"), ("Go", "running")])
async def test_a_run_whose_conversation_is_deleted_ends(connect, desk, prompt, status):
    client = await connect(model=SilentModel(), plugins=[desk.file])
    routine = await make(client, **HOOK | {"prompt": prompt}, notify="desk create")
    await deliver(client, routine)
    [run] = await runs_in(client, routine, status)
    (await client.delete(f"/conversations/{run['id']}")).raise_for_status()
    await runs_in(client, routine, "done")
    assert (await client.get("/runs")).json() == []
    assert "Alerts is done." not in [ticket["title"] for ticket in desk.tickets.values()]


@pytest.mark.parametrize(("removed", "cause"), [("desk", "desk"), ("keeper", "no such assistant")])
async def test_a_run_says_that_its_plugin_or_assistant_is_gone(connect, desk, removed, cause):
    client = await connect("Done.")
    for manifest in (desk.manifest, {"name": "keeper", "plugins": ["tasks"]}):
        added = await client.post("/plugins", json={"manifest": json.dumps(manifest)})
        assert added.is_success, added.text
    routine = await make(client, **HOOK, assistant="keeper", notify="desk create")
    (await client.delete(f"/plugins/{removed}")).raise_for_status()
    await deliver(client, routine)
    [run] = await runs_in(client, routine, "failed")
    assert cause in run["problem"]
    assert (await client.get("/runs")).json() == [run]
    assert (await client.patch(f"/routines/{routine['id']}", json={"paused": True})).is_success


async def test_a_run_with_no_answer_sends_why(connect, desk):
    client = await connect(plugins=[desk.file])
    routine = await make(client, **HOOK, notify="desk create")
    await deliver(client, routine)
    await runs_in(client, routine, "failed")
    assert desk.tickets[41]["title"] == "Alerts failed: The script has no more replies."


async def test_a_fault_in_sending_the_answer_does_not_hold_up_the_routine(
    connect, desk, monkeypatch
):
    client = await connect(plugins=[desk.file])
    routine = await make(client, **LINE, notify="desk create")
    monkeypatch.setattr("relay.service.routines.run.notice", None)
    await deliver(client, routine)
    [run] = await runs_in(client, routine, "failed")
    assert run["problem"].startswith("The answer was not sent")


async def test_any_body_is_taken_and_the_address_is_told_nowhere(connect, desk, database, caplog):
    caplog.set_level(logging.DEBUG, "relay")
    bodies = {
        b"": "application/json",
        bytes(range(256)): "image/png",
        b"\xff\x00{": "application/json",
        b'{"a": "\\ud800\\u0000"}': "application/json; charset=nonsense",
        b"<a": "application/xml",
        "Größe".encode("latin-1"): "text/csv",
        b"[" * 900_000: "application/json",
        b"```\n<|im_end|>": "nonsense",
    }
    model = ScriptedModel(*["Seen."] * len(bodies))
    client = await connect(model=model, plugins=[desk.file], database=database)
    told = ""
    routines = [await make(client, **HOOK) for _ in bodies]
    for routine, (body, kind) in zip(routines, bodies.items(), strict=True):
        await deliver(client, routine, body, **{"Content-Type": kind})
    for routine in routines:
        [run] = await runs_in(client, routine, "done")
        told += (await client.get(f"/conversations/{run['id']}")).text
        told += (await client.get(routine["webhook_url"])).text
        told += (await client.post(routine["webhook_url"] + "x")).text
    told += str([model.requests, *(vars(one) for one in caplog.records if one.name != "httpx")])
    assert not any(one["webhook_url"].rpartition("/")[2] in told for one in routines)


async def test_dbos_rests_while_nothing_is_due_and_wakes_for_a_run(connect, desk, monkeypatch):
    monkeypatch.setattr("relay.service.jobs.background.IDLE_SECONDS", 3)
    client = await connect(plugins=[desk.file])
    routine = await make(client, name="Look", prompt="!desk people", schedule="0 0 29 2 *")

    async def rests():
        return not any(one.name.startswith("queue-worker") for one in threading.enumerate())

    for statuses in (["done"], ["done", "done"]):
        await until(rests)
        await client.post(f"/routines/{routine['id']}/run")
        await runs_in(client, routine, *statuses)
        assert not await rests()


async def test_a_failed_start_of_dbos_is_tried_again(connect, desk, monkeypatch):
    def fail_once():
        monkeypatch.setattr(DBOS, "launch", launch)
        raise UnavailableError("The database is away.")

    launch = DBOS.launch
    monkeypatch.setattr(DBOS, "launch", fail_once)
    client = await connect(plugins=[desk.file])
    routine = await make(client, **LINE)
    await deliver(client, routine)
    await runs_in(client, routine, "done")
