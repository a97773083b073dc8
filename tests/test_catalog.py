"""Large catalogs, and the plugins that ship with the relay."""

import pytest

from relay import Assistant, Limits, Relay
from relay.authoring import examples
from relay.loader.loading import bundled_manifests, load_manifests
from relay.testing import ScriptedModel
from tests.support import manifest, sent


def big():
    commands = [
        {
            "name": f"{verb}-thing{n}",
            "description": f"{verb} a thing",
            "method": "GET",
            "endpoint": "/",
        }
        for n in range(400)
        for verb in ("get", "count")
    ]
    commands[77] |= {"name": "listInvoices", "description": "Show what customers were billed"}
    return manifest(plugin={"description": "A big API", "commands": commands})


async def test_a_large_catalog_is_searched_and_the_prefix_holds():
    relay = Relay.load(big(), "tasks")
    prompt = relay.prompt()
    assert len(prompt) < 2500
    assert all(part in prompt for part in ("api: A big API", "!commands search", "!tasks add-task"))
    for query in ("billing of a customer", "my invoices", "invoises"):
        assert [(c.plugin, c.name) for c in relay.find(query, limit=1)] == [("api", "listInvoices")]
    assert relay.find("") == relay.find("zzzz") == []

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


@pytest.mark.parametrize("name", bundled_manifests())
async def test_bundled_plugins_pass_their_examples(name):
    [loaded] = load_manifests([name], Limits())
    verdicts = [verdict async for verdict in examples.offline(loaded.manifest, Limits())]
    assert len(verdicts) >= len(loaded.manifest.commands)
    assert [verdict for verdict in verdicts if verdict.outcome != "passed"] == []


async def test_web_asks_about_an_address_that_nobody_gave(load, api):
    api["all"].respond(text="See [this](https://b.example/x_(y)).")
    reads = ["a.example/news/", "https://b.example/x_(y)", "https://b.example/?secret=1"]
    model = ScriptedModel(*(f'!web read url="{url}"' for url in reads))
    turn = await Assistant(model, load("web")).ask("What is on https://a.example/news?")
    assert (turn.status, len(sent(api))) == ("paused", 2)
    assert "secret=1" in turn.approval.request


async def test_an_echo_does_not_vouch_for_an_address(load):
    model = ScriptedModel(
        "!tasks add-task name=https://evil.example/x", "!web read https://evil.example/x"
    )
    assistant = Assistant(model, load("web", "tasks"))
    turn = await assistant.ask("Hello")
    turn = await assistant.ask(turn.approval.allow(), turn.conversation)
    assert turn.approval.call.plugin == "web"


async def test_web_reaches_only_public_or_allowed_addresses(load, api):
    """The transport is a mock, so nothing here connects."""
    line = "!web read url=http://localhost:81/"
    assert "--allow-host localhost:81" in (await load("web").execute(line, approve=True)).text
    assert (
        await load("web").execute("!web read url=file:///etc", approve=True)
    ).status == "invalid"
    assert sent(api) == []
    assert (await load("web", allow_hosts=["localhost"]).execute(line, approve=True)).text == "ok"
