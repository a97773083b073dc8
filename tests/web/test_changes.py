"""Clients that repeat themselves, or act at the same time, through the API."""

import asyncio
import json

import pytest
from aiohttp import web

from relay.limits import Limits
from tests.support import chat_server, free_port
from tests.support.routes import client_of, say, settled


async def new_chat(client):
    return f"/conversations/{(await client.post('/conversations')).json()['id']}"


async def upload(client, name):
    return await client.post("/assets", params={"name": name}, content=b"\0" * 400)


async def send_file(client, name):
    path, asset = await new_chat(client), (await upload(client, name)).json()["id"]
    await client.post(f"{path}/messages", json={"text": "!tasks list", "attachments": [asset]})
    return path, f"/assets/{asset}"


async def next_event(lines, name):
    while await anext(lines) != f"event: {name}":
        pass
    return json.loads((await anext(lines)).removeprefix("data: "))


async def test_a_repeated_message_is_answered_once(connect, database):
    client = await connect("Apples.", "Pears.", database=database)
    path, message = await new_chat(client), {"text": "One", "key": "k"}
    turns = await asyncio.gather(*(client.post(f"{path}/messages", json=message) for _ in range(3)))
    await client.post(f"{path}/messages", json={"text": "Two"})
    turns.append(await client.post(f"{path}/messages", json=message))
    assert [turn.json()["text"] for turn in turns] == ["Apples."] * 4
    assert len(await settled(client, path)) == 4


async def test_a_key_names_one_message(connect):
    client = await connect("Apples.")
    path = await new_chat(client)
    await client.post(f"{path}/messages", json={"text": "One", "key": "k"})
    other = await client.post(f"{path}/messages", json={"text": "Two", "key": "k"})
    assert other.status_code == 409


async def test_switches_at_the_same_time_all_hold(connect, database):
    client = await connect(database=database)
    path = await new_chat(client)
    await client.patch(path, json={"plugins_off": ["a", "b"]})
    switches = {"a": True, "c": False, "d": False}
    await asyncio.gather(
        *(client.patch(path, json={"plugins": {n: switches[n]}}) for n in switches)
    )
    assert sorted((await client.get(path)).json()["plugins_off"]) == ["b", "c", "d"]


async def test_a_plugin_switched_off_during_a_reply_gets_no_call(launch, serve):
    answer = chat_server("!tasks add-task name=Coffee", "Oh.")

    async def model(request):
        if request.method == "GET":
            raise web.HTTPNotFound
        await client.patch(turn["path"], json={"plugins": {"tasks": False}})
        return await answer(request)

    client = client_of(await launch("--model", "m", "--base-url", await serve(model)))
    turn = await say(client, "!tasks add-task name=Tea")
    await client.post(
        f"/approvals/{turn['approval']['id']}", json={"approve": True, "always": True}
    )
    await client.post(f"{turn['path']}/messages", json={"text": "And coffee"})
    assert "switched tasks off" in (await settled(client, turn["path"]))[-2]["text"]
    assert "Coffee" not in (await say(client, "!tasks list-tasks"))["text"]


@pytest.mark.parametrize(("shown", "status"), [("ada", 200), ("owner", 401)])
async def test_a_page_acts_only_for_the_user_that_it_shows(team, shown, status):
    ada = await (await team())("ada")
    assert (await ada.post("/conversations", headers={"Relay-User": shown})).status_code == status


async def test_attached_files_stay_and_a_full_store_refuses_more(team, database):
    client = await (await team(database=database, limits=Limits(asset_bytes=1000)))("owner")
    _, first = await send_file(client, "a")
    unsent = (await upload(client, "unsent")).json()["id"]
    await send_file(client, "b")
    assert (await client.get(f"/assets/{unsent}")).status_code == 404
    assert "Delete a chat" in (await upload(client, "c")).json()["error"]
    assert (await upload(client, "a")).is_success
    assert (await client.get(first)).is_success


async def test_a_deleted_chat_takes_only_the_files_that_nobody_is_about_to_send(connect, database):
    client = await connect(database=database)
    (one, gone), (two, waiting) = await send_file(client, "a"), await send_file(client, "b")
    await upload(client, "b")
    for path in (one, two):
        await client.delete(path)
    assert (await client.get(gone)).status_code == 404
    assert (await client.get(waiting)).is_success


async def test_one_stream_carries_another_replicas_turns_and_changes(launch, serve, postgres):
    options = "--database", postgres, "--model", "m", "--base-url", await serve(chat_server("Hi."))
    servers = await asyncio.gather(*(launch(*options, port=free_port()) for _ in range(2)))
    one, two = map(client_of, servers)
    path = await new_chat(one)
    key = path.rpartition("/")[2]
    async with two.stream("GET", "/events", params={"conversation": ["gone", key]}) as stream:
        lines = stream.aiter_lines()
        before = (await next_event(lines, "changed"))["stamps"]
        await one.post("/plugins", json={"bundled": "memory"})
        after = (await next_event(lines, "changed"))["stamps"]
        assert after["plugins"] != before["plugins"]
        assert after["conversations"] == before["conversations"]
        await one.post(f"{path}/messages", json={"text": "Hello"})
        while (news := await next_event(lines, "conversation"))["cursor"] != "2.0":
            pass
        assert news["index"] == 1
    async with one.stream("GET", "/events", params={"conversation": f"{key}@1.0"}) as stream:
        news = await next_event(stream.aiter_lines(), "conversation")
        assert [data["text"] for name, data in news["events"] if name == "message"] == ["Hi."]


async def test_a_user_hears_only_of_their_own_things_and_the_owners_plugins(installation):
    server = await installation()
    notices = server.notices.follow("ada")
    before = await anext(notices)
    await server.owner.memory.add("summary", {"text": "Bees"})
    await server.owner.plugins.add_bundled("memory")
    after = await anext(notices)
    await notices.aclose()
    assert [topic for topic in after if after[topic] != before[topic]] == ["plugins"]
