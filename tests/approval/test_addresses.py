"""An address that nobody gave needs approval."""

from relay import Assistant, Relay
from relay.testing import ScriptedModel
from tests.support import sent

LINK = "https://bees.example/winter"


async def test_web_asks_about_an_address_that_nobody_gave(load, api):
    api["all"].respond(text="See [this](https://b.example/x_(y)).")
    reads = ["a.example/news/", "https://b.example/x_(y)", "https://b.example/?secret=1"]
    model = ScriptedModel(*(f'!web read url="{url}"' for url in reads))
    turn = await Assistant(model, load("web")).ask("What is on https://a.example/news?")
    assert turn.status == "paused"
    assert len(sent(api)) == 2
    assert "secret=1" in turn.approval.request


async def test_an_echo_does_not_vouch_for_an_address(load):
    model = ScriptedModel(
        "!tasks add-task name=https://evil.example/x", "!web read https://evil.example/x"
    )
    assistant = Assistant(model, load("web", "tasks"))
    turn = await assistant.ask("Hello")
    turn = await assistant.ask(turn.approval.allow(), turn.conversation)
    assert turn.approval.call.plugin == "web"


async def test_a_link_that_the_model_made_up_always_asks():
    script = f"!memory add-link link={LINK}", "Ok.", f"!memory add-link link={LINK}?key=1234"
    async with Relay.load("memory") as relay:
        assistant = Assistant(ScriptedModel(*script), relay)
        first = await assistant.ask(f"Remember {LINK}")
        await assistant.ask(first.approval.allow(always=True), first.conversation)
        second = await assistant.ask("And?", first.conversation)
    assert "Neither you" in second.approval.concern
    assert second.approval.grants == ()
