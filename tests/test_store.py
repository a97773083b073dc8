import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC

import httpx
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from relay import Assistant, RelayError
from relay.config import Config
from relay.core.errors import ConflictError, NotFoundError
from relay.store.tables import metadata
from relay.testing import ScriptedModel
from relay.workspace.workspace import Workspace
from tests.support import FIXTURES, chat_server, cli, sent


@pytest.fixture
async def space():
    async with Workspace(Config()) as workspace:
        yield workspace


async def test_the_migrations_give_the_tables(space, home):
    async with Workspace(Config()) as other:
        await asyncio.gather(space.conversations.search(), other.conversations.search())
    engine = sa.create_engine(f"sqlite:///{home / 'relay.db'}")
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


async def test_the_first_format_still_opens_with_its_paused_turn(space, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "relay.db")) as database:
        database.executescript((FIXTURES / "database-0001.sql").read_text())
    [summary] = await space.conversations.search("milk")
    conversation = await space.conversations.get(summary.id)
    assistant = await space.assistant(ScriptedModel("Done."))
    paused = await assistant.ask(None, conversation)
    turn = await assistant.ask(paused.approval.allow(), conversation)
    assert (turn.status, "Buy milk" in turn.results[-1].text) == ("done", True)
    assert (
        await space.assets.get("owner", conversation.messages[0].attachments[0].id)
    ).text == "milk"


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
    second = await space.conversations.get(first.id)
    async with first.claimed():
        with pytest.raises(ConflictError):
            await second.claimed().__aenter__()


async def test_another_users_conversation_does_not_exist(space):
    conversation = await space.conversations.create(UTC)
    async with Workspace(Config(), user="bo") as other:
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
    ]:
        with pytest.raises(RelayError, match=words):
            await Workspace(Config(database=url)).conversations.search()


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
