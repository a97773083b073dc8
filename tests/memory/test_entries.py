"""Entries, search, and what a model reads of them."""

import asyncio
import json
from contextlib import aclosing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay import Caller, Relay, RelayError
from relay.errors import NotFoundError
from relay.memory import Memory, portable
from relay.memory.entry import passages_of
from relay.memory.portable import ImportCounts

LINK = "https://bees.example/winter"
RECIPE = {"$id": "https://example.com/types/recipe.json", "type": "object", "required": ["serves"]}


@pytest.fixture(params=["sqlite", "postgres", "memory"])
async def memory(request):
    urls = {"sqlite": None, "memory": "sqlite:///:memory:"}
    url = urls[request.param] if request.param in urls else request.getfixturevalue("postgres")
    async with Memory.open(url) as memory:
        yield memory


async def article(memory):
    link = await memory.add("web-link", {"link": LINK})
    body = "Filler about nothing much. " * 100 + "Colonies cluster at 14 degrees. " + "More. " * 100
    text = await memory.add("document-text", {"text": body}, agent="a", inferred_from=[link.id])
    await memory.add("summary", {"text": "Bees in winter."}, agent="b", inferred_from=[text.id])
    await memory.add("topics", {"topics": ["Bees", "Cold"]}, agent="c", inferred_from=[text.id])
    return link


def ids(found):
    return [getattr(one, "entry", one).id for one in found]


async def test_search_timeline_and_forgetting(memory):
    await article(memory)
    await memory.add("note", {"text": "Café at 14 Bee Street, nul \0"})
    [hit] = await memory.search("At what temperature do the colony's clusters form?")
    assert hit.entry.id == 2
    assert "cluster at 14" in hit.passages[0]
    assert len(hit.passages[0]) <= 500
    assert ids(await memory.search("bee street"))[0] == 5
    assert ids(await memory.search("the street's name")) == [5]
    assert ids(await memory.search("bees", type="summary")) == [3]
    assert ids(await memory.search("14", topic="COLD")) == [2]
    for query in ('"', "a OR NEAR(b", "*", "-", "x:* & !", "\0", "' OR 1=1 --"):
        assert await memory.search(query) == []
    assert ids(await memory.timeline(before=4, limit=2)) == [3, 2]
    assert ids(await memory.timeline(topic="bees")) == [4, 2, 1]
    assert ids(await memory.sources(3)) == [1, 2]
    assert ids(await memory.derived(1)) == [2, 3, 4]

    other = replace(memory, user="bo")
    assert await other.search("bees") == []
    assert await other.timeline(topic="bees") == []
    await other.add("note", {"text": "Mine"})
    for attempt in (
        other.forget(2),
        other.get(2 - 2**30),
        other.add("note", {"text": "x"}, inferred_from=[2]),
    ):
        with pytest.raises(NotFoundError):
            await attempt
    assert ids(await memory.forget(2)) == [2, 3, 4]
    assert await memory.search("winter cluster cold", type="summary") == []
    assert await memory.timeline(topic="bees") == []
    await memory.forget(5)
    assert (await memory.add("note", {"text": "New"})).id == 6


async def test_forgetting_takes_topics_off_the_list(connect, database):
    client = await connect(plugins=["memory"], database=database)
    async with Memory.open(database) as memory:
        summary = await memory.add("summary", {"text": "Bees in winter."})
        await memory.add("topics", {"topics": ["Bees", "Cold"]}, inferred_from=[summary.id])
        assert (await client.get("/memory/topics")).json() == ["bees", "cold"]
        await memory.forget(summary.id)
    assert (await client.get("/memory/topics")).json() == []


async def test_a_rare_word_is_found_behind_many_common_ones(memory):
    await memory.add("note", {"text": "The zither is in the attic"})
    lines = (json.dumps({"type": "note", "content": {"text": f"Meeting {n}"}}) for n in range(600))
    await portable.import_(memory, "\n".join(lines).encode(), "file")
    assert ids(await memory.search("zither meeting")) == [1]
    assert len(await memory.search("meeting")) == 10


async def test_a_follower_misses_nothing_and_an_agent_may_retry(memory):
    async with aclosing(memory.follow(after=0, type="note")) as notes:
        await asyncio.gather(*(memory.add("note", {"text": str(n)}) for n in range(20)))
        assert [(await anext(notes)).id for _ in range(20)] == list(range(1, 21))
    made = [await memory.add("summary", {"text": "x"}, agent="a", inferred_from=[1]) for _ in "12"]
    assert made[0].id == made[1].id
    assert made[0].source == "agent"
    with pytest.raises(RelayError, match="its own work"):
        await memory.add("note", {"text": "y"}, agent="a", inferred_from=[made[0].id])
    with pytest.raises(RelayError, match="10 deep"):
        for id in range(made[0].id, 99):
            await memory.add("note", {"text": "y"}, inferred_from=[id])


async def test_export_and_import_keep_everything_and_repeat_nothing(memory):
    await memory.add("note", {"text": "Gone"})
    await memory.forget(1)
    await article(memory)
    await memory.define(RECIPE)
    await memory.add("recipe", {"serves": 2, "name": "Line\u2028break"}, source="assistant")
    data = "".join([lines async for lines in portable.export(memory)]).encode()
    other = replace(memory, user="bo")
    with pytest.raises(RelayError, match=r"file:7: .*`text`.*Nothing was imported"):
        await portable.import_(other, data + b'{"type": "note", "content": {}}', "file")
    from_windows = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
    assert await portable.import_(other, from_windows, "file") == ImportCounts(added=5)
    assert await portable.import_(other, data, "file") == ImportCounts(skipped=5)
    added, skipped = ImportCounts(added=1), ImportCounts(skipped=1)
    for ending, counts in (("a", added), ("b", added), ("a", skipped)):
        alike = {
            "type": "note",
            "time": "2020-01-01T00:00:00Z",
            "content": {"text": "x " * 150 + ending},
        }
        assert await portable.import_(other, json.dumps(alike).encode(), "file") == counts
    for fault in ({"time": "0001-01-01T00:00:00Z"}, {"source": "agent"}, {"inferredFrom": [1]}):
        with pytest.raises(RelayError, match="file:1"):
            await portable.import_(
                other, json.dumps(alike | {"time": None} | fault).encode(), "file"
            )
    for id in range(1, 6):
        ours, theirs = await memory.get(id + 1), await other.get(id)
        for name in ("type", "time", "source", "agent", "content"):
            assert getattr(ours, name) == getattr(theirs, name)
    assert ids(await other.derived(1)) == [2, 3, 4]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"type": "object"}, r"needs a URI"),
        ({**RECIPE, "$ref": "https://example.com/other.json"}, "nothing is fetched"),
        ({**RECIPE, "$id": "urn:x:note"}, "There is a type `note`"),
        ({"name": "a", "on": "summary", "produces": "web-link", "prompt": "x"}, "would loop"),
        ({"name": "a", "on": "note", "produces": "note", "prompt": "x"}, "would loop"),
        ({"name": "a", "on": "nite", "produces": "summary", "prompt": "x"}, "did you mean `note`"),
        ({"name": "a", "on": "note", "produces": "summary"}, "either a `call` or a `prompt`"),
        ({"name": "a", "on": "note", "produces": "summary", "promt": "x"}, "did you mean `prompt`"),
    ],
)
async def test_faulty_definitions(document, words):
    async with Memory.open("sqlite://") as memory:
        with pytest.raises(RelayError, match=words):
            await memory.define(document)


async def test_the_commands_and_one_list_of_to_dos():
    async with Relay.load("memory", "tasks") as relay, Memory.open() as memory:

        async def run(line, **caller):
            return (await relay.execute(line, approve=True, caller=Caller(**caller))).text

        await article(memory)
        found = await run("!memory search query=colonies")
        assert found.startswith(f"Source: {LINK} (web-link 1)\n")
        assert "Colonies cluster" in found
        assert (await run("!memory search query=cold")).endswith("1)\nBees in winter.")
        assert "Inferred from web-link 1" in await run("!memory show 2")
        await run("!memory add-todo text=Feed reminder=2100-01-15")
        await run("!tasks add-task name=Harvest", source="user")
        assert "Task 5: Feed\nStatus: to do\nDue: Friday, 2100-01-15" in await run(
            "!tasks list-tasks due=any"
        )
        await run("!tasks complete-task 6")
        assert (await run("!memory timeline")).splitlines()[0].endswith("to-do 6 (done): Harvest")
        assert [(await memory.get(id)).source for id in (5, 6)] == ["assistant", "user"]
        assert "no task 1" in await run("!tasks delete-task 1")
        assert "and 3 inferred" in await run("!memory forget 1")
        assert "That is no web-link" in await run("!memory add-link link=file:///etc/passwd")
        assert "no entry" in await run(f"!memory show {10**30}")


@given(st.text("ab. \n", max_size=3000))
def test_passages_lose_nothing(text):
    assert "".join(passages_of(text)) == text
