import asyncio
import time
from datetime import UTC

import httpx
import pytest

from relay import Assistant
from relay.conversation.messages import UserMessage
from relay.errors import ConflictError, NotFoundError
from relay.store.retention import expire
from relay.testing import ScriptedModel
from tests.support import sent


@pytest.fixture
async def space(workspace, database):
    return await workspace(database)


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
    await expire(old.database, 2, 2, None)
    assert {one.id for one in await space.conversations.search()} == {busy.id, new.id}
    assert await space.assets.get("owner", asset.id)
    await expire(old.database, None, 1e-12, None)
    assert not await space.assets.get("owner", asset.id)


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
    assert sum(isinstance(end, ConflictError) for end in ends) == 1
    assert len(sent(api)) == 1


async def test_one_process_at_a_time_runs_a_turn(space, workspace, database):
    first = await space.conversations.create(UTC)
    other = await workspace(database)
    second = await other.conversations.get(first.id)
    async with first.claimed():
        for again in (first, second):
            with pytest.raises(ConflictError):
                await again.claimed().__aenter__()
    async with second.claimed():
        pass


async def test_another_users_conversation_does_not_exist(team, database):
    client_of = await team(database=database)
    owner, bo = await client_of("owner"), await client_of("bo")
    path = f"/conversations/{(await owner.post('/conversations')).json()['id']}"
    assert (await bo.get(path)).status_code == 404
    assert (await bo.delete(path)).status_code == 404
    assert (await owner.get(path)).status_code == 200
