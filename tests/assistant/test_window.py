"""Conversations that outgrow the context window."""

from relay import Assistant, Conversation, Profile
from relay.assistant import window
from relay.conversation.messages import Compaction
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
