"""What is kept of a model's reply, and what becomes of one that is empty, silent or endless."""

import asyncio

import pytest

from relay import Assistant, Limits, Profile, ToolCall, Usage
from relay.models.chunks import Reasoning
from relay.models.model import Price
from relay.testing import ScriptedModel
from tests.support import manifest

PNG = b"\x89PNG\r\n\x1a\n\0\0"
SEES = Profile(sees_images=True)


class Endless:
    def __init__(self, piece, pause):
        self.piece, self.pause = piece, pause

    async def stream(self, messages, **options):
        while True:
            await asyncio.sleep(self.pause)
            yield self.piece


def images_in(chat):
    parts = (part for m in chat if isinstance(m["content"], list) for part in m["content"])
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ("<think>Hm.</think>", "reasoned"),
        ([Reasoning("Hm.")], "reasoned"),
    ],
)
async def test_an_empty_reply_is_named_and_can_be_followed_up(relay, reply, words):
    assistant = Assistant(ScriptedModel(reply, "Hello."), relay)
    turn = await assistant.ask("Hi")
    assert turn.status == "empty_reply"
    assert words in turn.reason
    assert (await assistant.ask(None, turn.conversation)).text == "Hello."


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (Endless("late", 60), "model_idle"),
        (Endless("", 0.01), "model_idle"),
        (Endless("word ", 0), "model_chars"),
        (Endless(Reasoning("hm "), 0), "model_chars"),
    ],
)
async def test_a_silent_or_endless_model_is_stopped(load, model, limit):
    relay = load("tasks", limits=Limits(model_idle=0.5, model_chars=1000))
    turn = await Assistant(model, relay).ask("Hi")
    assert turn.status == "model_error"
    assert limit in turn.reason
    assert len(turn.text) <= 1000


async def test_reasoning_is_kept_and_not_sent_back(relay):
    model = ScriptedModel(list("<think>Be kind.</think>Hello."), "Bye.")
    assistant = Assistant(model, relay)
    turn = await assistant.ask("Hi")
    assert turn.conversation.messages[-1].reasoning == "Be kind."
    await assistant.ask("Bye", turn.conversation)
    assert "Be kind" not in str(model.requests[1])


async def test_a_turn_adds_up_its_tokens_and_their_cost(relay):
    replies = ["!notes get 1", Usage(1000, 10)], ["Done.", Usage(2000, 20, cached=1000)]
    model = ScriptedModel(*replies, profile=Profile(price=Price(2, 100, cached=1)))
    turn = await Assistant(model, relay).ask("Read")
    assert turn.usage == Usage(3000, 30, 1000, pytest.approx(0.008))


async def test_the_format_follows_the_profile_unless_one_is_given(relay):
    model = ScriptedModel("Hi.", "Hi.", profile=Profile(calls="native"))
    await Assistant(model, relay).ask("Hi")
    await Assistant(model, relay, calls="text").ask("Hi")
    assert ["tools" in options for options in model.options] == [True, False]


async def test_examples_are_no_part_of_the_history(load):
    model = ScriptedModel("Hi.")
    await Assistant(model, load("tasks")).ask("Hi")
    system, _ = model.requests[0]
    assert "id=31" in system["content"].partition("not from this user")[2]


async def test_no_user_message_follows_a_tools(relay):
    model = ScriptedModel([ToolCall("c", "notes__add", '{"title": "Tea"}')], "Fine.")
    assistant = Assistant(model, relay, calls="native")
    paused = await assistant.ask("Note tea")
    await assistant.ask("Never mind", paused.conversation)
    assert [m["role"] for m in model.requests[1][-3:]] == ["tool", "assistant", "user"]


@pytest.mark.parametrize(("profile", "count"), [(SEES, 1), (Profile(), 0)])
async def test_an_attached_image_goes_to_a_model_that_sees(relay, profile, count):
    model, image = ScriptedModel("A cat.", profile=profile), await relay.attach(PNG, "cat.png")
    await Assistant(model, relay).ask("What is it?", attachments=[image])
    assert images_in(model.requests[0]) == ["data:image/png;base64,iVBORw0KGgoAAA=="] * count


@pytest.mark.parametrize(
    ("calls", "call"), [("text", "!api go"), ("native", [ToolCall("c", "api__go", "{}")])]
)
async def test_a_plugins_image_goes_to_a_model_that_sees(load, api, calls, call):
    api["all"].respond(content=PNG, content_type="image/png")
    model = ScriptedModel(call, "A cat.", profile=SEES)
    await Assistant(model, load(manifest()), calls=calls).ask("Look")
    assert len(images_in(model.requests[1][-1:])) == 1
    assert model.requests[1][-2]["role"] == "assistant"
