"""Long conversations, of which a process reads only what is new."""

from datetime import UTC, datetime

import pytest

from relay.approval.trail import current_trail, trail_of
from relay.assets import Provenance
from relay.calls.call import Call
from relay.conversation.messages import ModelMessage, Outcome, Stop, Switch, UserMessage, stamped
from relay.errors import ConflictError
from relay.store import log_cache

MAIL = Provenance("mail", "mail.example", private=True)


async def add(conversation, *messages):
    await conversation.append(*(stamped(one, datetime.now(UTC)) for one in messages))


def turns(count, word="Ask"):
    return [m for n in range(count) for m in (UserMessage(f"{word} {n}", ""), ModelMessage("Yes."))]


@pytest.fixture
async def chats(workspace, database):
    """One user's on a replica that has read the long conversation `long`."""
    chats = (await workspace(database)).conversations
    await add(await chats.create(UTC, key="long"), *turns(30))
    await chats.get("long")
    return chats


@pytest.fixture
async def elsewhere(workspace, database):
    return (await workspace(database)).conversations


@pytest.fixture
def decoded(monkeypatch):
    kinds, decode = [], log_cache.from_record
    monkeypatch.setattr(log_cache, "from_record", lambda k, b: kinds.append(k) or decode(k, b))
    return kinds


async def test_only_what_another_replica_added_is_read(chats, elsewhere, decoded):
    await add(other := await elsewhere.get("long"), UserMessage("New", "", replaces=2))
    decoded.clear()
    assert (await chats.get("long")).log == other.log
    assert decoded == ["model", "user"]


async def test_a_conversation_that_was_made_again_is_read_again(chats, elsewhere):
    end = Stop("interrupted", "Stopped.")
    await (await chats.get("long")).append(end)
    await chats.get("long")
    await elsewhere.delete("long")
    await add(other := await elsewhere.create(UTC, key="long"), *turns(30, "Other"))
    await other.append(end)
    assert (await chats.get("long")).messages == other.messages


async def test_of_two_readers_only_one_appends(chats):
    first, second = await chats.get("long"), await chats.get("long")
    await add(first, UserMessage("One", "", replaces=0))
    assert len(second.messages) == 60
    with pytest.raises(ConflictError):
        await add(second, UserMessage("Two", ""))
    assert (await chats.get("long")).log.versions_of(0) == [0, 60]


async def test_the_least_recent_makes_room(chats, decoded, monkeypatch):
    monkeypatch.setattr(log_cache, "_MOST_CHARS", 1)
    await add(await chats.create(UTC, key="next"), *turns(30))
    await chats.get("next")
    decoded.clear()
    await chats.get("long")
    assert len(decoded) == 60


async def test_the_rules_see_all_of_the_version_that_is_shown(chats, elsewhere):
    call = Call("mail", "read", {"link": "https://own.example/a"})
    echo = Outcome(0, call, "ok", "https://own.example/a https://given.example/b", sources=(MAIL,))
    trails = []
    for new in (
        [UserMessage("Read", ""), ModelMessage("", (call,)), *turns(1)],
        [ModelMessage("", (Call("mail", "list"),)), echo, *turns(2)],
        turns(2),
        [UserMessage("Other", "", replaces=60), *turns(9)],
        [Switch(60)],
    ):
        await add(await elsewhere.get("long"), *new)
        conversation = await chats.get("long")
        trails.append(current_trail(conversation))
        assert trails[-1] == trail_of(conversation.messages)
    assert [MAIL in trail.sources for trail in trails] == [False, True, True, False, True]
    assert len(trails[-1].addresses) == 1
