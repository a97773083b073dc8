"""The database cannot store in the middle of a turn."""

import asyncio
import json

import pytest
from aiohttp import web

from relay.service.periodic import backoff
from relay.testing import ScriptedModel
from tests.support import chat_server, manifest
from tests.support.routes import client_of, say, settled


@pytest.fixture
async def refuse(installation, database):
    """Makes the database refuse rows of a table. Returns a function that ends that."""
    opened = (await installation(database)).database

    async def run(*statements):
        for statement in statements:
            await opened.write(lambda connection, sql=statement: connection.exec_driver_sql(sql))

    async def refuse(table, condition="true"):
        trigger = f"CREATE TRIGGER refusal BEFORE INSERT ON {table} FOR EACH ROW WHEN ({condition})"
        if not opened.is_shared:
            await run(f"{trigger} BEGIN SELECT RAISE(ABORT, 'No space left'); END")
            return lambda: run("DROP TRIGGER refusal")
        await run(
            "CREATE FUNCTION refusal() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left'; END $$",
            f"{trigger} EXECUTE FUNCTION refusal()",
        )
        return lambda: run(f"DROP TRIGGER refusal ON {table}")

    return refuse


@pytest.fixture
async def received(serve, tmp_path):
    async def service(request):
        requests.append(request)
        return web.Response(text="written")

    requests = []
    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(service), method="POST")))
    return requests


async def logged(caplog, count):
    async with asyncio.timeout(60):
        while caplog.text.count("cannot be stored") < count:
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("kind", ["model", "started", "outcome"])
async def test_a_message_waits_and_nothing_is_repeated(
    connect, database, refuse, received, caplog, kind
):
    model = ScriptedModel("!api go", "Done.")
    client = await connect(model=model, plugins=["api.json"], database=database, approve=True)
    mend = await refuse("messages", f"NEW.kind = '{kind}'")
    turn = await say(client, "Go")
    assert "No space left" in turn["error"]
    assert "No space left" in (await client.get(turn["path"])).json()["problem"]
    await logged(caplog, 2)
    await mend()
    *_, outcome, answer = await settled(client, turn["path"])
    assert outcome["status"] == "ok"
    assert answer["text"] == "Done."
    assert len(model.requests) == 2
    assert len(received) == 1


async def test_a_waiting_turn_can_be_stopped(connect, database, refuse):
    client = await connect("Hello.", database=database)
    await refuse("messages", "NEW.kind = 'model'")
    path = (await say(client, "Go"))["path"]
    assert (await client.post(f"{path}/stop")).json()["status"] == "interrupted"


async def test_a_stop_that_cannot_be_stored_still_holds(connect, database, refuse, received):
    client = await connect("!api go", plugins=["api.json"], database=database, approve=True)
    mend = await refuse("messages", "NEW.seq > 1")
    path = (await say(client, "Go"))["path"]
    assert (await client.post(f"{path}/stop")).status_code == 503
    await mend()
    assert (await settled(client, path))[-1]["reason"] == "interrupted"
    assert received == []


async def test_a_server_with_a_waiting_turn_stops(installation, database, refuse, caplog):
    opened = await installation(database, ScriptedModel("Hello."))
    await refuse("messages", "NEW.kind = 'model'")
    conversation = await opened.owner.conversations.create(None)
    await opened.turns.start(opened.owner, conversation.id, "Go")
    await logged(caplog, 1)
    await asyncio.wait_for(opened.stop(), 60)
    assert await opened.turns.is_running(conversation.id)  # For the next server to finish.


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_a_read_whose_asset_cannot_be_kept_is_made_again(
    connect, database, refuse, serve, tmp_path
):
    async def service(_):
        return web.Response(text="So long that it is kept as an asset. " * 1000)

    (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(service))))
    client = await connect("!api go", "Done.", plugins=["api.json"], database=database)
    mend = await refuse("assets")
    turn = await say(client, "Go")
    assert "No space left" in turn["error"]
    await mend()
    assert (await settled(client, turn["path"]))[-1]["text"] == "Done."


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_a_write_whose_approval_cannot_be_recorded_is_not_sent(
    connect, database, refuse, received
):
    client = await connect(plugins=["api.json"], database=database, approve=True)
    await refuse("approvals")
    assert (await say(client, "!api go"))["text"].startswith("Not sent.")
    assert received == []


async def test_a_file_that_really_cannot_grow(launch, serve, home):
    resource, seen = pytest.importorskip("resource"), []
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs prlimit")
    reply = "word " * 100_000
    model = await serve(chat_server([reply[:50_000]] * 10, seen=seen))
    server = await launch("--model", "m", "--base-url", model)
    pid, size = server._process.pid, (home / "relay.db-wal").stat().st_size  # noqa: SLF001
    _, most = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size + 300_000, most))
    async with client_of(server) as client:
        turn = await say(client, "Go")
        assert "disk" in turn["error"]
        async with client.stream("GET", f"{turn['path']}/events") as events:
            state = await anext(line async for line in events.aiter_lines() if "progress" in line)
        assert "disk" in state
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (most, most))
        assert (await settled(client, turn["path"]))[-1]["text"] == reply.strip()
    assert len(seen) == 1
    assert "cannot be stored" in server.err


def test_the_wait_doubles_up_to_a_bound():
    assert [backoff(1, failures) for failures in (0, 1, 2, 5, 10**6)] == [1, 2, 4, 30, 30]
