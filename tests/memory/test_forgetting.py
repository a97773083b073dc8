"""What is forgotten stays so through export and import, and the user's agents come along."""

import json
from dataclasses import replace

import pytest

from relay import RelayError
from relay.memory import Memory, jobs, portable
from relay.memory.portable import ImportCounts
from tests.support import FIXTURES
from tests.support.commands import succeed

TAGGER = {"name": "tagger", "on": "note", "prompt": "Name its topics.", "produces": "topics"}
MADE = {
    "read-link": {"text": "Bees cluster."},
    "summarize": {"text": "They huddle."},
    "find-topics": {"topics": ["bees"]},
}


@pytest.fixture
async def memory(database):
    async with Memory.open(database) as memory:
        yield memory


@pytest.fixture
def other(memory):
    return replace(memory, user="bo")


async def waiting(memory):
    await jobs.hand_out(memory.store.database)
    return await jobs.of_user(memory)


async def saved_link(memory):
    """Returns each agent's entry."""
    await memory.add("web-link", {"link": "https://bees.example"})
    agents = (await memory.store.definitions()).agents
    while found := await waiting(memory):
        for job in found:
            await jobs.finish(memory.store.database, job, agents[job.agent], MADE[job.agent])
    return {entry.agent: entry.id for entry in await memory.timeline()}


async def exported(memory):
    return "".join([lines async for lines in portable.export(memory)]).encode()


async def copy(memory, other):
    return await portable.import_(other, await exported(memory), "file")


@pytest.mark.parametrize("agent", ["summarize", "read-link"])
async def test_agents_do_not_remake_what_was_forgotten(memory, other, agent):
    await memory.forget((await saved_link(memory))[agent])
    await copy(memory, other)
    third = replace(memory, user="cy")
    await copy(other, third)
    assert await waiting(other) == []
    assert await waiting(third) == []


async def test_nor_what_was_forgotten_before_that_was_recorded(memory, other):
    made = await saved_link(memory)
    await memory.store.write(lambda rows: rows.forget(made["summarize"]))
    await copy(memory, other)
    assert await waiting(other) == []


async def test_forgetting_counts_before_any_agent_has_looked(memory, other):
    await saved_link(memory)
    await copy(memory, other)
    await other.forget(2)
    assert await waiting(other) == []


async def test_an_older_export_restores_only_a_link_that_is_gone(memory):
    made = await saved_link(memory)
    backup = await exported(memory)
    await memory.forget(made["read-link"])
    assert await portable.import_(memory, backup, "file") == ImportCounts(skipped=1, forgotten=3)
    await memory.forget(1)
    assert await portable.import_(memory, backup, "file") == ImportCounts(added=4)


async def test_agents_come_along_with_only_their_unfinished_work(memory, other):
    await memory.add("note", {"text": "Older than the agent"})
    await waiting(memory)
    await memory.define(TAGGER)
    await memory.add("note", {"text": "Waiting"})
    await waiting(memory)
    await memory.add("note", {"text": "Not yet looked at"})
    assert (await copy(memory, other)).agents == ["tagger"]
    assert await other.store.definitions() == await memory.store.definitions()
    assert [job.entry for job in await waiting(other)] == [2, 3]
    assert await copy(memory, other) == ImportCounts(skipped=3)


async def test_an_import_replaces_no_agent(memory, other):
    await memory.define(TAGGER)
    await other.define(TAGGER | {"prompt": "Mine."})
    with pytest.raises(RelayError, match=r"file:1: You have another agent `tagger`"):
        await copy(memory, other)


async def test_importing_an_agent_needs_the_right_to_add_one(team):
    client_of = await team(plugins=["memory"])
    line = json.dumps({"agent": TAGGER})
    refused = await (await client_of("bo")).post("/memory/import", content=line)
    assert "owner may add agents" in refused.json()["error"]
    allowed = await (await client_of("owner")).post("/memory/import", content=line)
    assert allowed.json()["agents"] == ["tagger"]


async def test_the_released_format_imports_whole(database):
    released = FIXTURES / "memory-0.1.jsonl"
    imported = await succeed("memory", "import", str(released), "--database", database)
    assert "Added 6 entries" in imported.out
    again = await succeed("memory", "export", "--database", database)
    assert again.out == released.read_text()
