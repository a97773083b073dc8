"""Zones and reminders through the HTTP API."""

import pytest

ADD = '!tasks add-task name=Tea due="2099-01-15 20:00"'


@pytest.fixture
async def client(connect):
    return await connect()


@pytest.fixture
async def post(client):
    chat = (await client.post("/conversations", json={"zone": "Europe/Paris"})).json()["id"]

    async def post(route, **body):
        path = route if route.startswith("/") else f"/conversations/{chat}/{route}"
        return (await client.post(path, json=body)).json()

    return post


async def test_a_paused_turn_keeps_the_zone_of_its_message(post):
    approval = (await post("messages", text=ADD, zone="Asia/Tokyo"))["approval"]
    assert "20:00:00+09:00" in approval["request"]
    turn = await post(f"/approvals/{approval['id']}", approve=True, zone="America/Lima")
    assert "2099-01-15 20:00" in turn["text"]
    assert "2099-01-15 06:00" in (await post("messages", text="!list-tasks due=any"))["text"]


async def test_a_retry_takes_the_zone_that_asked_for_it(post):
    await post("messages", text=ADD)
    turn = await post("continue", retry=True, zone="Asia/Tokyo")
    assert "20:00:00+09:00" in turn["approval"]["request"]


async def test_an_unknown_zone_is_refused(post):
    assert "is not a time zone" in (await post("messages", text=ADD, zone="Mars/Base"))["error"]


async def test_a_completed_to_do_can_be_opened_again(client, post):
    turn = await post("messages", text="!tasks add-task name=Tea due=today")
    await post(f"/approvals/{turn['approval']['id']}", approve=True)
    await client.post("/reminders/1/done")
    assert (await client.get("/reminders")).json() == []
    await client.delete("/reminders/1/done")
    assert [one["name"] for one in (await client.get("/reminders")).json()] == ["Tea"]
