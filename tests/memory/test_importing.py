"""An import is checked, stored and indexed in separate steps, between which anything may happen."""

import asyncio
import json

import pytest

from relay.errors import UnavailableError
from relay.memory import Memory, jobs, portable
from relay.memory.rows import Rows
from relay.memory.store import MemoryStore

TEA = {"id": 1, "type": "note", "time": "2020-01-01T00:00:00Z", "content": {"text": "Tea"}}
GIST = {"type": "summary", "inferred_from": [1], "content": {"text": "A drink"}}


@pytest.fixture
async def memory(database):
    async with Memory.open(database) as memory:
        yield memory


@pytest.fixture
def once_checked(monkeypatch):
    pending, read = [], MemoryStore.read_at_length

    async def interrupted(store, work):
        result = await read(store, work)
        if pending:
            await pending.pop()
        return result

    monkeypatch.setattr(MemoryStore, "read_at_length", interrupted)
    return pending.append


def imported(memory, *lines):
    return portable.import_(memory, "\n".join(map(json.dumps, lines)).encode(), "file")


async def test_an_entry_that_is_added_meanwhile_moves_the_ids(memory, once_checked):
    once_checked(memory.add("note", {"text": "Between"}))
    await imported(memory, TEA, GIST)
    assert (await memory.get(3)).inferred_from == (2,)
    assert [one.line for one in await memory.sources(3)] == ["Tea"]


async def test_a_source_that_is_forgotten_meanwhile_is_imported_again(memory, once_checked):
    await imported(memory, TEA)
    once_checked(memory.forget(1))
    assert (await imported(memory, TEA, GIST)).added == 2


async def test_two_imports_at_once_repeat_nothing(memory):
    counts = await asyncio.gather(imported(memory, TEA), imported(memory, TEA))
    assert sorted(one.added for one in counts) == [0, 1]


async def test_every_entry_of_a_long_file_is_found(memory):
    texts = [f"word{n}x " + "filler " * (9000 if n % 150 == 0 else 1) for n in range(450)]
    await imported(memory, *({"type": "note", "content": {"text": text}} for text in texts))
    assert len(await memory.search("word", limit=500)) == 450


async def test_an_index_that_was_cut_off_is_completed(memory, monkeypatch):
    def fail(rows, keys):
        raise UnavailableError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Rows, "index_some", fail)
        await imported(memory, TEA, GIST | {"type": "topics", "content": {"topics": ["drinks"]}})
    await jobs.hand_out(memory.store.database)
    assert len(await memory.search("tea")) == 1
    assert len(await memory.timeline(topic="drinks")) == 2
