"""Retry, Edit and Continue through the HTTP API."""

import json

import pytest
from aiohttp import web

from relay.models.chunks import CutOff
from relay.testing import ScriptedModel
from tests.support import manifest

ADD = '!tasks add-task name=Tea due="{}"'


class Chat:
    def __init__(self, client, path):
        self.client, self.path = client, path

    async def post(self, route, **body):
        return (await self.client.post(f"{self.path}/{route}", json=body)).json()

    async def decide(self, turn, **body):
        return (await self.client.post(f"/approvals/{turn['approval']['id']}", json=body)).json()

    async def messages(self):
        return (await self.client.get(self.path)).json()["messages"]

    async def texts(self):
        return [one["text"] for one in await self.messages() if one["kind"] in ("user", "model")]

    async def export(self):
        return (await self.client.get(f"{self.path}/export")).text

    async def is_found(self, words):
        return bool((await self.client.get("/conversations", params={"q": words})).json())


@pytest.fixture
def begin(connect):
    async def begin(*replies, **options):
        client = await connect(*replies, **options)
        return Chat(client, f"/conversations/{(await client.post('/conversations')).json()['id']}")

    return begin


async def test_a_reworded_write_asks_and_shows_what_was_sent(begin):
    chat = await begin(ADD.format("1 Jan 2099"), "Added.", ADD.format("2099-01-02"))
    await chat.decide(await chat.post("messages", text="Buy tea"), approve=True, always=True)
    approval = (await chat.post("continue", retry=True))["approval"]
    assert "already sent this command" in approval["concern"]
    assert "2099-01-01" in approval["sent_before"][0]


async def test_a_write_that_failed_asks_too(begin, serve, tmp_path):
    async def broken(_):
        return web.Response(status=500)

    plugin = tmp_path / "api.json"
    plugin.write_text(json.dumps(manifest(await serve(broken), method="POST")))
    chat = await begin("!api go", "Failed.", "!api go", plugins=[plugin])
    await chat.decide(await chat.post("messages", text="Go"), approve=True, always=True)
    assert (await chat.post("continue", retry=True))["status"] == "paused"


async def test_an_edit_asks_about_the_writes_of_later_turns(begin):
    write = ADD.format("today")
    chat = await begin("Hello.", write, "Added.", write, "Added.", write, "Added.")
    await chat.post("messages", text="Hi")
    await chat.decide(await chat.post("messages", text="Buy tea"), approve=True, always=True)
    edited = await chat.post("messages", text="Buy tea now", replaces=0)
    assert edited["status"] == "paused"
    await chat.decide(edited, approve=True)
    assert (await chat.post("messages", text="And again"))["status"] == "done"


async def test_a_declined_write_is_asked_about_again(begin):
    chat = await begin(ADD.format("today"), "As you wish.", ADD.format("today"))
    await chat.decide(await chat.post("messages", text="Buy tea"), approve=False)
    approval = (await chat.post("continue", retry=True))["approval"]
    assert approval["sent_before"] == []


async def test_a_retry_without_a_model_keeps_the_answer(begin):
    chat = await begin("Porcupines.")
    await chat.post("messages", text="Hi")
    assert (await chat.post("continue", retry=True))["status"] == "model_error"
    assert await chat.texts() == ["Hi", "Porcupines."]
    assert (await chat.messages())[0]["versions"] == [0]
    assert "Porcupines." in await chat.export()
    assert await chat.is_found("porcupines")


async def test_the_model_search_and_export_follow_the_version_that_is_shown(begin):
    model = ScriptedModel("Apples.", "Pears.", "Plums.", "Figs.")
    chat = await begin(model=model)
    await chat.post("messages", text="One")
    await chat.post("messages", text="Two")
    await chat.post("messages", text="Uno", replaces=0)
    assert await chat.texts() == ["Uno", "Plums."]
    assert "Apples" not in json.dumps(model.requests[-1])
    assert not await chat.is_found("pears")
    assert "Pears" not in await chat.export()

    await chat.client.post(f"{chat.path}/version", json={"seq": 0})
    await chat.post("messages", text="Three")
    assert await chat.texts() == ["One", "Apples.", "Two", "Pears.", "Three", "Figs."]
    assert await chat.is_found("pears")
    assert not await chat.is_found("plums")


@pytest.mark.parametrize(
    ("route", "body"),
    [("messages", {"text": "x", "replaces": seq}) for seq in (0, 3, 99)]
    + [("version", {"seq": 1})],
)
async def test_a_message_that_is_not_shown_cannot_be_named(begin, route, body):
    chat = await begin("A.", "B.")
    await chat.post("messages", text="One")
    await chat.post("continue", retry=True)
    assert (await chat.client.post(f"{chat.path}/{route}", json=body)).status_code == 409
    assert await chat.texts() == ["One", "B."]


async def test_an_edit_keeps_the_attachments_and_may_be_a_call(begin):
    chat = await begin("A.")
    file = (await chat.client.post("/assets?name=a.txt", content=b"flour")).json()
    await chat.post("messages", text="Read", attachments=[file["id"]])
    turn = await chat.post("messages", text=f"!assets read id={file['id']}", replaces=0)
    assert turn["text"] == "flour"
    assert (await chat.messages())[0]["attachments"] == [file]


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ("one two", "three", "one two three"),
        ("one two", ", three", "one two, three"),
        (
            "I was a lighthouse keeper",
            "I was a lighthouse keeper once.",
            "I was a lighthouse keeper once.",
        ),
        ("一二", "三", "一二三"),
        ("```py\nif a:\n", "    b()\n```", "```py\nif a:\n    b()\n```"),
        ("```py\nprint(", "1)\n```", "```py\nprint(1)\n```"),
        ("```py\na = 1", "```py\nb = 2\n```", "```py\na = 1\nb = 2\n```"),
        ("```\na = 1", "```\nDone.", "```\na = 1\n```\nDone."),
    ],
)
async def test_a_continued_answer_is_one_answer(begin, first, second, whole):
    chat = await begin([first, CutOff()], second, "New.")
    await chat.post("messages", text="Go")
    assert (await chat.post("continue"))["text"] == whole
    assert (await chat.export()).endswith(f"## Assistant\n\n{whole}\n")
    assert (await chat.post("continue", retry=True))["text"] == "New."


async def test_a_follower_is_told_to_rewind(begin):
    chat = await begin("A.", "B.", "C.")
    await chat.post("messages", text="One")
    await chat.post("messages", text="Two")
    await chat.post("continue", retry=True)
    stream = await chat.client.get(f"{chat.path}/events", params={"after": "3", "follow": False})
    events = [line for line in stream.text.split("\n") if line.startswith(("event", "id"))]
    assert events[:6] == [
        "id: 1",
        "event: rewind",
        "id: 4",
        "event: message",
        "id: 5",
        "event: message",
    ]
