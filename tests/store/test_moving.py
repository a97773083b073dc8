"""`relay move-database`, to a real PostgreSQL."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC

import psycopg
import pytest
import sqlalchemy as sa

from relay.conversation.messages import UserMessage
from relay.memory import Memory
from relay.service.config import Config
from relay.service.installation import Installation
from relay.store.db.database import Database
from relay.store.db.routine_tables import routines, runs
from relay.store.db.tables import metadata
from relay.store.db.transfer import copy_tables
from relay.store.routines.runs import StoredRuns
from relay.testing import ScriptedModel
from tests.support import FIXTURES, free_port
from tests.support.commands import cli, succeed
from tests.support.waiting import until

SAMPLES = {
    sa.Boolean: True,
    sa.Integer: 7,
    sa.Double: 0.1 + 0.2,
    sa.LargeBinary: b"\0\\\xff\n",
    sa.JSON: {"text": "\0\t\\N é \ud83d", "big": 2**70},
    sa.TypeDecorator: "\\N\t'é\n",
}


def sample(column):
    return next(value for kind, value in SAMPLES.items() if isinstance(column.type, kind))


def tables_in(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()


async def test_every_column_of_every_table_arrives(home, postgres):
    rows = {
        one: {column.name: sample(column) for column in one.c} for one in metadata.sorted_tables
    }
    with closing(Database(home / "relay.db")) as source:
        for table, row in rows.items():
            await source.change(table.insert().values(row))
    before = (home / "relay.db").read_bytes()
    await succeed("move-database", postgres)
    with closing(Database(postgres)) as target:
        for table, row in rows.items():
            assert [one._asdict() for one in await target.rows(table.select())] == [row]
    assert (home / "relay.db").read_bytes() == before
    assert not list(home.glob("moving-*"))


async def test_a_later_table_comes_along_with_its_sequence(home, postgres):
    with closing(Database(home / "relay.db")) as source, closing(Database(postgres)) as target:
        await source.change(sa.text("CREATE TABLE later (id integer PRIMARY KEY, body json)"))
        await source.change(sa.text("INSERT INTO later VALUES (40, NULL), (41, 'null')"))
        await target.change(sa.text("CREATE TABLE later (id serial PRIMARY KEY, body json)"))
        with source.separate_engine().connect() as connection:
            await target.write(lambda into: copy_tables(connection, into))
        connection.engine.dispose()
        await target.change(sa.text("INSERT INTO later (body) VALUES ('1')"))
        found = await target.rows(sa.text("SELECT id, body::text FROM later ORDER BY id"))
    assert found == [(40, None), (41, "null"), (42, "1")]


async def test_secrets_and_searches_still_work(workspace, postgres):
    async with Installation(Config()) as old:
        await old.owner.plugins.add_bundled("github")
        await old.owner.plugins.configure("github", {}, {"token": "t0ken"})
        await (await old.owner.conversations.create(UTC)).append(UserMessage("Grüße", ""))
        await Memory(old.database, "owner").add("note", {"text": "She was running late"})
    await succeed("move-database", postgres)
    space = await workspace(postgres)
    assert (await space.plugins.current()).get("github").secrets == {"token": "t0ken"}
    assert len(await space.conversations.search("grüße")) == 1
    assert [hit.entry.id for hit in await space.memory.search("runs")] == [1]
    assert (await space.memory.add("note", {"text": "Next"})).id == 2


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("database-*.sql")), ids=lambda p: p.stem)
async def test_an_old_format_moves_with_its_paused_turn(workspace, home, postgres, dump):
    home.mkdir()
    with closing(sqlite3.connect(home / "relay.db")) as database:
        database.executescript(dump.read_text())
    before = (home / "relay.db").read_bytes()
    await succeed("move-database", postgres)
    space = await workspace(postgres, model=ScriptedModel("Buy milk is added.", "Done."))
    [summary] = await space.conversations.search("milk")
    conversation, assistant = await space.conversations.get(summary.id), await space.assistant()
    paused = await assistant.ask(None, conversation)
    turn = await assistant.ask(paused.approval.allow(), conversation)
    assert "Buy milk" in turn.results[-1].text
    assert (home / "relay.db").read_bytes() == before


async def test_routines_that_were_left_in_the_queues_go_on(connect, home, postgres):
    definition = {"name": "Daily", "prompt": "Report", "schedule": "0 8 * * *", "zone": "UTC"}
    async with Installation(Config()) as old:
        for id, due in (("due", time.time()), ("busy", None)):
            row = {"id": id, "user": "owner", "definition": definition, "made": 0, "due": due}
            row |= {"failures": 0, "unarmed": False, "reminders": False, "secrets": b""}
            await old.database.change(routines.insert().values(row))
        stored = StoredRuns(old.database)
        for state in ("queued", "running", "sending"):
            id, _ = await stored.add("owner", "busy", state)
            await stored.move(id, ["new"], state=state)
            if state == "running":
                chat = await old.owner.conversations.create(UTC, key=id, routine="busy")
                await chat.append(UserMessage("Report", "UTC"))
                await old.owner.conversations.update(id, running=True)
    await succeed("move-database", postgres)
    model = ScriptedModel("One.", "Two.", "Three.")
    await connect(model=model, database=postgres)
    with closing(Database(postgres)) as target:

        async def all_are_done():
            return [row.state for row in await target.rows(runs.select())] == ["done"] * 4

        await until(all_are_done, 60)
        [unsure] = await target.rows(runs.select().where(runs.c.problem.is_not(None)))
    assert unsure.key == "sending"
    assert len(model.requests) == 3


async def test_a_database_that_a_server_uses_is_refused(launch, postgres):
    await succeed("user", "add", "ada")
    await launch()
    assert "is in use" in (await cli("move-database", postgres)).err
    assert tables_in(postgres) == []


async def test_a_second_move_is_refused(postgres):
    await succeed("user", "add", "ada")
    await succeed("move-database", postgres)
    assert "is not empty" in (await cli("move-database", postgres)).err


async def test_a_failure_leaves_the_target_empty(home, postgres):
    await succeed("user", "add", "ada")
    with closing(sqlite3.connect(home / "relay.db")) as database, database:
        database.execute("UPDATE users SET plugins = ?", [json.dumps([float("nan")])])
    assert 'refused the table "users"' in (await cli("move-database", postgres)).err
    assert tables_in(postgres) == []


async def test_a_missing_source_is_not_made(home, postgres):
    assert "There is no SQLite database" in (await cli("move-database", postgres)).err
    assert not (home / "relay.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ada:hunter2@127.0.0.1:{port}/relay",
        "postgresql://ada@127.0.0.1:{port}/relay?password=hunter2",
        "postgresql://ada:a@hunter2@127.0.0.1:{port}/relay",
        "mysql://ada:hunter2@127.0.0.1:{port}/relay",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
async def test_the_password_is_never_shown(url):
    await succeed("user", "add", "ada")
    failed = await cli("move-database", url.format(port=free_port()))
    assert failed.code == 1
    assert "hunter2" not in failed.out + failed.err
