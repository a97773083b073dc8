"""Memory's search by meaning."""

from dataclasses import replace

import pytest

from relay.memory import Memory
from relay.memory.meaning import vectors_of
from relay.models.embedding.choice import chosen_embedder


@pytest.fixture
async def memory(loaded_search_model, database):
    async with Memory.open(database) as memory:
        for text in ("The car is red", "Buy tea", "A vehicle passed"):
            await memory.add("note", {"text": text})
        yield memory


async def ids(memory, query, **options):
    return [hit.entry.id for hit in await memory.search(query, **options)]


async def test_entries_with_the_words_come_before_those_with_the_meaning(memory):
    assert await ids(memory, "car") == [1, 3]
    assert await ids(memory, "car", offset=1) == [3]
    await memory.add("summary", {"text": "An infusion"})
    assert await ids(memory, "tea") == [2, 4]
    assert await ids(memory, "tea", type="summary") == [4]
    assert await ids(memory, "invoices") == []


async def test_a_vector_is_forgotten_with_its_entry(memory):
    assert await ids(memory, "infusion") == [2]
    await memory.forget(2)
    assert len(vectors_of(memory.user, chosen_embedder())) == 2
    assert await ids(memory, "infusion") == []


async def test_each_user_has_their_own_vectors(memory):
    other = replace(memory, user="ada")
    assert await ids(memory, "infusion") == [2]
    assert await ids(other, "infusion") == []
    await other.add("note", {"text": "Green tea"})
    await other.add("note", {"text": "My car"})
    assert await ids(other, "infusion") == [1]
