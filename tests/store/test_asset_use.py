"""A conversation's assets are looked for before it is deleted, and others may change meanwhile."""

from datetime import UTC

import pytest

from relay.conversation.messages import UserMessage
from relay.store.search.asset_use import AssetUse


@pytest.fixture
async def space(workspace, database):
    return await workspace(database)


async def chat_with(space, count=1):
    relay, chat = await space.relay(), await space.conversations.create(UTC)
    labels = [(await relay.attach(b"x", f"{n}.txt")).label for n in range(count)]
    await chat.append(UserMessage("Hi", "", attachments=tuple(labels)))
    return chat


async def use_of(chat):
    return await chat.database.read(lambda c: AssetUse.of(c, chat.user, chat.id))


@pytest.mark.parametrize("count", [3, 25])
async def test_only_what_another_conversation_has_stays(space, count):
    chat, _ = await chat_with(space, count), await chat_with(space)
    await space.conversations.delete(chat.id)
    assert [one.name for one in await space.assets.newest("owner")] == ["0.txt"]


async def test_an_asset_that_is_sent_meanwhile_stays(space):
    use = await use_of(chat := await chat_with(space))
    await chat_with(space)
    assert await chat.database.read(use.unused_now) == set()


async def test_the_search_is_void_once_a_sharing_conversation_is_deleted(space):
    chat, other = await chat_with(space), await chat_with(space)
    use = await use_of(chat)
    await space.conversations.delete(other.id)
    assert await chat.database.read(use.unused_now) is None
