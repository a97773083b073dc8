"""Opening and migrating the database."""

import sqlite3
from contextlib import closing
from datetime import UTC

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from relay import Relay
from relay.conversation.messages import UserMessage
from relay.memory import Memory
from relay.store.db.tables import metadata
from relay.testing import ScriptedModel
from tests.support import FIXTURES, free_port
from tests.support.commands import CommandError, succeed


async def test_simultaneous_starts_migrate_once_and_give_the_tables(spawn, database):
    starts = [spawn("user", "add", name, "--database", database) for name in ("ada", "bo", "cy")]
    ends = [await start.finish() for start in starts]
    assert [end.code for end in ends] == [0, 0, 0]

    def is_plain(name, *_):
        return not (name or "").startswith("passages")

    engine = sa.create_engine(database.replace("postgresql", "postgresql+psycopg"))
    with engine.connect() as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(connection, opts={"include_name": is_plain}), metadata
            )
            == []
        )
    engine.dispose()


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("database-*.sql")), ids=lambda p: p.stem)
async def test_each_format_still_opens_with_its_paused_turn(workspace, home, dump):
    home.mkdir()
    with closing(sqlite3.connect(home / "relay.db")) as database:
        database.executescript(dump.read_text())
    space = await workspace(model=ScriptedModel("Buy milk is added.", "Done."))
    [summary] = await space.conversations.search("milk")
    conversation = await space.conversations.get(summary.id)
    assistant = await space.assistant()
    paused = await assistant.ask(None, conversation)
    turn = await assistant.ask(paused.approval.allow(), conversation)
    assert turn.status == "done"
    assert "Buy milk" in turn.results[-1].text
    attached = conversation.messages[0].attachments[0]
    assert (await space.assets.get("owner", attached.id)).text == "milk"


async def test_the_task_list_that_had_its_own_file_moves_in(database, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "tasks.db")) as old:
        old.executescript((FIXTURES / "tasks-0001.sql").read_text())
    async with Relay.load("tasks", database=database) as relay, Memory.open(database) as memory:
        listed = (await relay.execute("!tasks list-tasks due=any")).text
        assert "Task 1: Café" in listed
        assert "2027-01-15" in listed
        assert "Bo" not in listed
        assert "Task 2: Paid" in (await relay.execute("!tasks list-tasks completed=true")).text
        assert [hit.entry.id for hit in await memory.search("paid")] == [2]
        assert "Task 4" in (await relay.execute("!tasks add-task name=New", approve=True)).text


async def test_locks_outlive_a_lost_connection(workspace, postgres):
    space = await workspace(postgres)
    conversation = await space.conversations.create(UTC)
    for _ in range(2):
        async with conversation.claimed():
            with psycopg.connect(postgres) as other:
                other.execute(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                    " WHERE pid != pg_backend_pid() AND datname = current_database()"
                )
            await conversation.append(UserMessage("Hi", ""))
    assert len(conversation.messages) == 2


async def test_databases_that_cannot_be_used(tmp_path):
    (tmp_path / "junk.db").write_text("not a database " * 20)
    with closing(sqlite3.connect(tmp_path / "new.db")) as database:
        database.executescript(
            "CREATE TABLE alembic_version (v); INSERT INTO alembic_version VALUES ('9999')"
        )
    for url, words in [
        ("sqlite:///junk.db", "cannot be used"),
        ("new.db", "newer Relay"),
        ("x://u:pw@h", "SQLite"),
        (
            f"postgresql://u:hunter2@127.0.0.1:{free_port()}/db",
            "(?s)^(?!.*hunter2).*cannot be used",
        ),
    ]:
        with pytest.raises(CommandError, match=words):
            await succeed("history", "--database", url)
