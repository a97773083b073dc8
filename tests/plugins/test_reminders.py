"""From the words of a call to the reminder that is saved."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from relay import Assistant, Conversation, Profile, Relay
from relay.testing import ScriptedModel

NOW = datetime(2020, 12, 26, 11, 43, tzinfo=ZoneInfo("Asia/Tokyo"))
ADDS = ['!tasks add-task name=Tea due="{}"', '!memory add-todo text=Tea reminder="{}"']


@pytest.mark.parametrize("add", ADDS)
async def test_what_was_shown_is_saved_after_a_long_wait_in_another_zone(add):
    now, relay = NOW, Relay.load("tasks", "memory")
    assistant = Assistant(ScriptedModel(), relay, clock=lambda: now)
    conversation = Conversation(zone=NOW.tzinfo)
    turn = await assistant.ask(add.format("tonight at 8"), conversation)
    assert "2020-12-26T20:00:00+09:00" in turn.approval.request

    now, conversation.zone = NOW + timedelta(days=3), ZoneInfo("America/Lima")
    turn = await assistant.ask(turn.approval.allow(), conversation)
    assert "2020-12-26 20:00" in turn.text


@pytest.mark.parametrize("add", ADDS)
async def test_an_unclear_time_makes_the_model_ask(add):
    model = ScriptedModel(add.format("tomorrow at 3"), "At night, or in the afternoon?")
    assistant = Assistant(model, Relay.load("tasks", "memory"), clock=lambda: NOW)
    turn = await assistant.ask("Tea tomorrow at 3", Conversation(zone=NOW.tzinfo))
    assert turn.status == "done"
    assert turn.results[0].status == "invalid"
    told = model.requests[-1][-1]["content"]
    assert "Sunday 2020-12-27 03:00 or Sunday 2020-12-27 15:00" in told
    assert "corrected call" not in told


async def test_a_grammar_lets_no_call_follow_an_unclear_time():
    profile = Profile(dialect="llama.cpp", grammar=True)
    model = ScriptedModel(ADDS[0].format("tomorrow at 3"), "Which?", profile=profile)
    await Assistant(model, Relay.load("tasks")).ask("Tea tomorrow at 3")
    assert "add-task" in model.options[0]["grammar"]
    assert "add-task" not in model.options[1]["grammar"]
