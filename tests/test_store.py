import asyncio
import sqlite3
import time
from contextlib import closing
from datetime import UTC

import httpx
import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from relay import Assistant, RelayError
from relay.conversation.messages import UserMessage
from relay.errors import ConflictError, NotFoundError
from relay.service.config import Config
from relay.service.installation import Installation
from relay.store.db.tables import metadata
from relay.store.retention import expire
from relay.testing import ScriptedModel
from tests.support import FIXTURES, chat_server, cli, free_port, sent


@pytest.fixture
async def space(database):
    async with Installation(Config(database=database)) as installation:
        workspace = installation.owner
        yield workspace


async def test_simultaneous_starts_migrate_once_and_give_the_tables(database):
    names = ("ada", "bo", "cy")
    ends = await asyncio.gather(*(cli("user", "add", n, "--database", database) for n in names))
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
async def test_each_format_still_opens_with_its_paused_turn(home, dump):
    home.mkdir()
    with closing(sqlite3.connect(home / "relay.db")) as database:
        database.executescript(dump.read_text())
    async with Installation(Config()) as installation:
        space = installation.owner
        [summary] = await space.conversations.search("milk")
        conversation = await space.conversations.get(summary.id)
        assistant = await space.assistant(ScriptedModel("Buy milk is added.", "Done."))
        paused = await assistant.ask(None, conversation)
        turn = await assistant.ask(paused.approval.allow(), conversation)
        assert (turn.status, "Buy milk" in turn.results[-1].text) == ("done", True)
        attached = conversation.messages[0].attachments[0]
        assert (await space.assets.get("owner", attached.id)).text == "milk"


async def test_the_task_list_that_had_its_own_file_moves_in(space, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "tasks.db")) as old:
        old.executescript((FIXTURES / "tasks-0001.sql").read_text())
    relay = await space.relay()
    listed = (await relay.execute("!tasks list-tasks due=any")).text
    assert ("Task 1: Café" in listed, "2027-01-15" in listed, "Bo" in listed) == (True, True, False)
    assert "Task 2: Paid" in (await relay.execute("!tasks list-tasks completed=true")).text
    assert [hit.entry.id for hit in await space.memory.search("paid")] == [2]
    assert "Task 4" in (await relay.execute("!tasks add-task name=New", approve=True)).text


async def test_tasks_added_at_once_get_numbers_of_their_own(space):
    relay = await space.relay()
    calls = (
        relay.execute(f"!tasks add-task name=n{n} due=tomorrow", approve=True) for n in range(12)
    )
    assert len({result.text.split(":")[0] for result in await asyncio.gather(*calls)}) == 12
    assert "12 tasks" in (await relay.execute("!tasks list-tasks due=tomorrow")).text


async def test_any_text_is_stored_and_found(space):
    conversation, text = await space.conversations.create(UTC), "nul \0 100% Über"
    await conversation.append(UserMessage(text, ""))
    assert (await space.conversations.get(conversation.id)).messages[0].text == text
    assert [len(await space.conversations.search(q)) for q in ("\0 über", "1%", "_")] == [1, 0, 0]
    with pytest.raises(NotFoundError):
        await space.conversations.get("\0")


async def test_retention_spares_what_is_new_or_running(space):
    old, busy, new = [await space.conversations.create(UTC) for _ in range(3)]
    asset = await (await space.relay()).attach(b"x", "x.txt")
    for one in (old, busy, new):
        await one.append(UserMessage("Hi", ""))
    await space.conversations.update(old.id, updated=time.time() - 3 * 86_400)
    await space.conversations.update(busy.id, updated=0, running=True)
    await expire(space.installation.database, 2, 2, None)
    assert {one.id for one in await space.conversations.search()} == {busy.id, new.id}
    assert await space.assets.get("owner", asset.id)
    await expire(space.installation.database, None, 1e-12, None)
    assert not await space.assets.get("owner", asset.id)


async def test_rotating_the_key_keeps_secrets_and_retires_the_old_one(space, home, database):
    await space.plugins.add_bundled("github")
    await space.plugins.configure("github", {}, {"token": "t0ken"})
    old = (home / "secrets.key").read_text().strip()
    assert (await cli("rotate-key", "--database", database)).code == 0
    for key, secrets in (
        ((home / "secrets.key").read_text().split()[0], {"token": "t0ken"}),
        (old, {}),
    ):
        (home / "secrets.key").write_text(key)
        assert (await space.plugins.current()).get("github").plugin.secrets == secrets
    failed = await cli("rotate-key", "--database", database, RELAY_SECRETS_KEY=old)
    assert (failed.code, "No key opens 1" in failed.err) == (1, True)


async def test_locks_outlive_a_lost_connection(postgres):
    async with Installation(Config(database=postgres)) as installation:
        space = installation.owner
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


async def test_of_two_processes_only_one_sends(space, relay, api):
    api["all"].mock(return_value=httpx.Response(200))
    first = await space.conversations.create(UTC)
    paused = await Assistant(ScriptedModel("!notes add title=x"), relay).ask("Note", first)
    second = await space.conversations.get(first.id)
    assert second.messages == first.messages
    turns = (
        Assistant(ScriptedModel("Ok."), relay).ask(paused.approval.allow(), c)
        for c in (first, second)
    )
    ends = await asyncio.gather(*turns, return_exceptions=True)
    assert (sum(isinstance(end, ConflictError) for end in ends), len(sent(api))) == (1, 1)


async def test_one_process_at_a_time_runs_a_turn(space):
    first = await space.conversations.create(UTC)
    async with Installation(space.config) as installation:
        other = installation.owner
        second = await other.conversations.get(first.id)
        async with first.claimed():
            for again in (first, second):
                with pytest.raises(ConflictError):
                    await again.claimed().__aenter__()
        async with second.claimed():
            pass


async def test_another_users_conversation_does_not_exist(space):
    conversation = await space.conversations.create(UTC)
    async with Installation(space.config) as installation:
        other = installation.workspace("bo")
        for attempt in (other.conversations.get, other.conversations.delete):
            with pytest.raises(NotFoundError):
                await attempt(conversation.id)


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
        (f"postgresql://u:hunter2@127.0.0.1:{free_port()}/db", "^(?!.*hunter2).*cannot be used"),
    ]:
        with pytest.raises(RelayError, match=words):
            await Installation(Config(database=url)).owner.conversations.search()


async def test_the_terminal_resumes_a_paused_turn_and_keeps_permissions(serve):
    add = "!tasks add-task name=Tea"
    options = (
        "chat",
        "--model",
        "m",
        "--base-url",
        await serve(chat_server(add, "Added.", add, "Again.")),
    )
    assert (await cli(*options, "Buy tea")).code == 1
    assert (await cli(*options, "--resume", "last", stdin="a\n")).out == "Added.\n"
    assert (await cli(*options, "More tea")).out == "Again.\n"
    assert (await cli("history", "buy")).out.endswith("Buy tea\n")
    key = (await cli("permissions")).out.split()[0]
    assert (await cli("permissions", "--withdraw", key)).out == ""
