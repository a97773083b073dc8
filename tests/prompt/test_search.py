"""Catalogs that are too large for a prompt."""

import pytest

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


def found_among(query, *commands):
    listed = [{"method": "POST", "endpoint": "/", **one} for one in commands]
    return [one.name for one in Relay.load(manifest(plugin={"commands": listed})).find(query)]


@pytest.mark.parametrize(
    "argument",
    [
        {"name": "postcode"},
        {"name": "where", "description": "A postcode"},
        {"name": "by", "enum": ["postcode", "town"]},
        {"name": "where", "schema": {"type": "string", "description": "A postcode"}},
        {"name": "where", "schema": {"type": "object", "properties": {"postcode": {}}}},
    ],
)
def test_arguments_describe_their_command(argument):
    assert found_among("postcodes", {"name": "a"}, {"name": "b", "args": [argument]}) == ["b"]


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("Wo ist das Haus?", "Zeigt die Häuser und den Preis", "Das ist eine der Listen"),
        ("GRÖSSE", "Nennt die Größe und das Gewicht", "Das ist eine der Listen"),
        ("все дома", "Ищет дом на карте и в списке", "Это все, что есть"),
        ("明日の天気は？", "天気予報を取得する", "株価を取得する"),
        ("war", "Dates of a war", "Dates of a treaty"),
    ],
)
def test_a_plugin_is_searched_in_its_own_language(query, wanted, other):
    commands = {"name": "x", "description": other}, {"name": "y", "description": wanted}
    assert found_among(query, *commands) == ["y"]
