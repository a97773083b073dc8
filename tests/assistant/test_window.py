"""Conversations that outgrow the context window."""

import re
from itertools import pairwise

import pytest

from relay import Assistant, Call, Conversation, Profile
from relay.assets import Provenance
from relay.assistant import window
from relay.assistant.old_results import shrunk
from relay.conversation.messages import Compaction, Outcome
from relay.conversation.records import from_record
from relay.testing import ScriptedModel


async def test_a_long_conversation_is_compacted_rarely(relay):
    model = ScriptedModel(*["Some words. " * 10] * 60, profile=Profile(window=2048))
    assistant, chat = Assistant(model, relay), Conversation()
    for number in range(60):
        assert (await assistant.ask(f"Question {number}", chat)).status == "done"
    assert all(window.tokens(request) <= model.profile.room for request in model.requests)
    assert 1 <= sum(isinstance(message, Compaction) for message in chat.messages) <= 6


async def test_a_long_turn_drops_older_results_and_a_huge_message_is_refused(relay, api):
    api["all"].respond(text="word " * 500)
    model = ScriptedModel(
        "!get 1", "!get 2", "!get 3", "Done.", "Hi.", profile=Profile(window=2048)
    )
    assistant, chat = Assistant(model, relay), Conversation()
    assert (await assistant.ask("Read three", chat)).status == "done"
    assert "Read three" in model.requests[-1][-7]["content"]
    assert (await assistant.ask("word " * 3000, chat)).status == "context_full"
    assert (await assistant.ask("Hello", chat)).text == "Hi."


async def long_chat(relay, api, turns, *last):
    api["all"].respond(text="word " * 250 + "end")
    script = [said for number in range(turns) for said in (f"!get {number}", "Read.")]
    model = ScriptedModel(*script, *last, profile=Profile(window=4096))
    assistant, chat = Assistant(model, relay), Conversation()
    for number in range(turns):
        await assistant.ask(f"Question {number}.", chat)
    return assistant, chat, model


async def test_old_results_shrink_before_a_turn_is_dropped(relay, api):
    _, chat, model = await long_chat(relay, api, 12)
    seen = str(model.requests[-1])
    assert "Question 0." in seen
    handle = re.search(r"Shortened to save room. Read it: (.*?)\]", seen)[1]
    again, first = (
        await relay.execute(handle),
        next(m for m in chat.messages if isinstance(m, Outcome)),
    )
    assert again.text == first.text
    assert again.sources == first.sources


async def test_shrinking_seldom_changes_the_prefix(relay, api):
    _, _, model = await long_chat(relay, api, 40)
    changes = sum(new[: len(old)] != old for old, new in pairwise(model.requests))
    assert 1 <= changes <= 10
    assert all(window.tokens(request) <= model.profile.room for request in model.requests)


async def test_a_compaction_from_before_handles_promises_none(relay, api):
    assistant, chat, model = await long_chat(relay, api, 1, "Yes.")
    chat.messages.append(from_record("compaction", {"first": 0, "results": len(chat.messages)}))
    await assistant.ask("Still there?", chat)
    assert "(Left out to save room.)" in str(model.requests[-1])


A, B = Provenance("a", "a.example", private=True), Provenance("b", "b.example", private=True)


@pytest.mark.parametrize(
    ("call", "status", "sources"),
    [
        (Call("a", "go", {}), "ok", (A, B)),
        (Call("a", "go", {}), "ok", ()),
        (Call("a", "go", {}), "failed", (A,)),
        (Call("assets", "select", {"path": "@"}), "ok", (A,)),
    ],
)
def test_a_result_gets_no_handle_that_would_misstate_its_source(call, status, sources):
    assert "!assets" not in shrunk(Outcome(0, call, status, "word " * 99, sources=sources)).text
