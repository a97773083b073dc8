"""Catalogs that are too large for a prompt."""

from relay import Assistant, Limits, Relay
from relay.testing import ScriptedModel
from tests.support import large_manifest, manifest


async def test_a_large_catalog_is_searched_and_the_prefix_holds():
    relay = Relay.load(large_manifest(), "tasks")
    prompt = relay.prompt()
    assert len(prompt) < 2500
    assert all(part in prompt for part in ("api: A big API", "!commands search", "!tasks add-task"))
    for query in ("billing of a customer", "my invoices", "invoises"):
        assert [(c.plugin, c.name) for c in relay.find(query, limit=1)] == [("api", "listInvoices")]
    assert relay.find("") == []
    assert relay.find("zzzz") == []

    model = ScriptedModel("!commands search query=invoice", "Hm.", "Hm.")
    assistant = Assistant(model, relay)
    turn = await assistant.ask("Show the invoices")
    await assistant.ask("Count things", turn.conversation)
    assert "!api listInvoices" in model.requests[0][-1]["content"]
    assert "!api listInvoices" in turn.results[0].text
    assert model.requests[2][: len(model.requests[1])] == model.requests[1]
    assert Relay.load("tasks").offer("Show my tasks") == ""


def test_very_many_plugins_keep_to_the_budget():
    plugins = [
        manifest(plugin={"name": f"plugin{n}", "description": "Words " * 30}) for n in range(300)
    ]
    for budget in (24_000, 4000, 1500):
        assert len(Relay.load(*plugins, limits=Limits(prompt_budget=budget)).prompt()) <= budget
