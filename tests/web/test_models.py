"""Several models on one server, through the routes."""

import tomllib
from contextlib import AsyncExitStack
from pathlib import Path

import httpx
import pytest

from relay.calls.call import ToolCall
from relay.models.chunks import ProviderState, Reasoning
from relay.service.config import Config
from relay.web.app import build_app
from tests.support import KEY
from tests.support.commands import succeed
from tests.support.model_server import two_models
from tests.support.routes import say

ADD = "!tasks add-task name=Tea"


@pytest.fixture
async def start():
    """A server with this `relay.toml`. Another on the same database is a replica or a restart."""
    async with AsyncExitStack() as stack:

        async def start(toml="", *, member=None, **options):
            app = build_app(Config(**tomllib.loads(toml), **options), KEY)
            await stack.enter_async_context(app.router.lifespan_context(app))
            key = (await succeed("user", "add", member)).out.strip() if member else KEY
            return httpx.AsyncClient(
                transport=httpx.ASGITransport(app),
                base_url="http://localhost/api",
                headers={"Authorization": f"Bearer {key}"},
            )

        yield start


async def listed(client, field="name"):
    return [one[field] for one in (await client.get("/models")).json()["models"]]


async def send(client, path, **body):
    return await client.post(f"{path}/messages", json={"text": "Hi", **body})


async def test_the_list_has_each_call_format_and_asks_no_server(start, model_server):
    server = await model_server()
    client = await start(two_models(server), member="ada")
    assert await listed(client) == ["quick", "smart"]
    assert await listed(client, "calls") == ["text", "native"]
    assert server.keys == set()


async def test_a_member_switches_in_mid_conversation(start, model_server):
    server = await model_server()
    client = await start(two_models(server), member="ada")
    path = (await say(client, "Hi"))["path"]
    await client.patch(path, json={"model": "smart"})
    await send(client, path)
    await send(client, path, model="quick")
    await send(client, path)
    assert server.asked == ["quick-1", "smart-1", "quick-1", "quick-1"]
    assert "tools" in server.bodies[1]
    assert server.bodies[1]["temperature"] == 0.2
    assert "temperature" not in server.bodies[2]


async def test_a_turn_has_its_model_tokens_and_cost(start, model_server):
    client = await start(two_models(await model_server()), model="smart")
    turn = await say(client, "Hi")
    assert turn["model"] == "smart-1"
    cost = pytest.approx(0.00135)
    assert turn["usage"] == {"prompt": 1200, "completion": 30, "cached": 1000, "cost": cost}
    asked = {"model": "relay", "messages": [{"role": "user", "content": "Hi"}]}
    answer = (await client.post("http://localhost/v1/chat/completions", json=asked)).json()
    assert answer["usage"]["prompt_tokens_details"] == {"cached_tokens": 1000}


async def test_a_user_cannot_pick_what_is_not_listed(start, model_server):
    server = await model_server()
    client = await start(model="m", base_url=server.url)
    path = (await say(client, "Hi"))["path"]
    for name in ("dearer", "local", "local:x.gguf", ""):
        assert (await client.post("/conversations", json={"model": name})).status_code == 409
        assert (await client.patch(path, json={"model": name})).status_code == 409
        assert (await send(client, path, model=name)).status_code == 409
    assert server.asked == ["m"]


async def test_a_paused_turn_keeps_its_model_when_the_default_changes(start, model_server):
    server = await model_server(ADD)
    paused = await say(await start(two_models(server)), "Buy tea")
    restarted = await start(two_models(server), model="smart")
    await restarted.post(f"/approvals/{paused['approval']['id']}", json={"approve": True})
    assert server.asked == ["quick-1", "quick-1"]


async def test_a_conversation_that_picked_nothing_follows_the_model_option(start, model_server):
    server = await model_server()
    path = (await say(await start(model="old", base_url=server.url), "Hi"))["path"]
    await send(await start(model="new", base_url=server.url), path)
    assert server.asked == ["old", "new"]


async def test_a_paused_turn_waits_while_its_model_is_gone(start, model_server):
    server = await model_server(ADD)
    paused = await say(await start(two_models(server)), "Buy tea")
    restarted = await start(model="other", base_url=server.url)
    approval = f"/approvals/{paused['approval']['id']}"
    refused = await restarted.post(approval, json={"approve": True})
    assert "`quick` is not available" in refused.json()["error"]
    assert (await restarted.post(f"{paused['path']}/continue")).status_code == 409
    done = await restarted.post(approval, json={"approve": True, "model": "other"})
    assert done.json()["text"] == "I am other."


async def test_a_key_goes_only_to_its_own_server(start, model_server, monkeypatch):
    usual, keyless, own = [await model_server() for _ in range(3)]
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.setenv("OWN_KEY", "own")
    models = {"a": {"base_url": keyless.url}, "b": {"base_url": own.url, "key_variable": "OWN_KEY"}}
    client = await start(model="m", base_url=usual.url, models=models)
    await client.post("/models", json={"name": "c", "base_url": keyless.url})
    path = (await say(client, "Hi"))["path"]
    for name in "abc":
        await send(client, path, model=name)
    assert usual.keys == {"usual"}
    assert keyless.asked == ["a", "c"]
    assert keyless.keys <= {"none"}
    assert own.keys == {"own"}


async def test_a_model_without_its_key_does_not_stop_the_others(start, model_server):
    server = await model_server()
    client = await start(two_models(server) + 'key_variable = "ABSENT_KEY"')
    assert "started without the key" in (await listed(client, "problem"))[1]
    assert (await say(client, "Hi"))["status"] == "done"


async def test_an_added_model_reaches_every_replica(start, model_server, database):
    server = await model_server()
    one, other = [await start(two_models(server), database=database) for _ in range(2)]
    new = {"name": "org/new", "base_url": server.url, "key": "s3cret", "window": 9000}
    assert (await one.post("/models", json=new)).status_code == 204
    assert (await other.post("/models", json=new)).status_code == 409
    await succeed("rotate-key", "--database", database)
    path = (await say(other, "Hi"))["path"]
    assert (await send(other, path, model="org/new")).json()["text"] == "I am org/new."
    assert "s3cret" in server.keys
    assert "s3cret" not in (await other.get("/models")).text
    assert (await other.post("/models/org%2Fnew/test")).json()["window"] == 9000
    assert (await one.delete("/models/org%2Fnew")).status_code == 204
    assert (await one.delete("/models/org%2Fnew")).status_code == 404
    assert (await send(other, path)).status_code == 409


async def test_an_added_key_is_encrypted_and_rotated(start, model_server, home):
    server = await model_server()
    client = await start()
    await client.post("/models", json={"name": "m", "base_url": server.url, "key": "s3cret"})
    files = filter(Path.is_file, home.iterdir())
    assert not any(b"s3cret" in path.read_bytes() for path in files)
    old = (home / "secrets.key").read_text()
    await succeed("rotate-key")
    (home / "secrets.key").write_text((home / "secrets.key").read_text().split()[0])
    assert await listed(client, "problem") == [None]
    (home / "secrets.key").write_text(old)
    assert "can no longer be decrypted" in (await listed(client, "problem"))[0]
    assert (await client.get("/session")).status_code == 200
    assert (await client.delete("/models/m")).status_code == 204


async def test_a_test_gives_findings_or_the_real_error(start, model_server):
    server = await model_server()
    client = await start()
    new = {"name": "m", "base_url": server.url, "key": "s3cret", "images": True, "window": 9000}
    found = (await client.post("/models/test", json=new)).json()
    assert found == {"window": 9000, "calls": "text", "sees_images": True}
    server.refusal = "No credit is left on s3cret"
    error = (await client.post("/models/test", json=new)).json()["error"]
    assert "No credit is left" in error
    assert "s3cret" not in error
    assert await listed(client) == ["local"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"name": "quick"}, "already"),
        ({"name": " "}, "write a name"),
        ({"base_url": "models.example"}, "must begin with"),
        ({"base_url": None}, "needs a key"),
        ({"key_variable": "RELAY_API_KEY"}, "key_variable"),
        ({"key": "clé"}, "copy it again"),
        ({"model": "local"}, "runs on this machine"),
        ({"options": {"stream": False}}, "Relay sets"),
        ({"price": {"input": 1}}, "price.output"),
    ],
)
async def test_a_faulty_model_is_not_added(start, model_server, body, words):
    server = await model_server()
    client = await start(two_models(server))
    refused = await client.post("/models", json={"name": "m", "base_url": server.url, **body})
    assert words in refused.json()["error"]
    assert await listed(client) == ["quick", "smart"]


async def test_only_the_owner_manages_models(start, model_server):
    server = await model_server()
    client = await start(two_models(server), member="ada")
    new = {"name": "m", "base_url": server.url}
    assert (await client.post("/models", json=new)).status_code == 403
    assert (await client.post("/models/test", json=new)).status_code == 403
    assert (await client.post("/models/quick/test")).status_code == 403
    assert (await client.delete("/models/quick")).status_code == 403
    assert (await client.post("/model-offers", json={"id": "local"})).status_code == 403
    assert server.asked == []


async def test_an_assistant_file_names_a_configured_model(start, model_server, tmp_path):
    (tmp_path / "a.json").write_text('{"name": "a", "model": "smart", "plugins": []}')
    client = await start(two_models(await model_server()), plugins=["a.json"])
    made = (await client.post("/conversations", json={"assistant": "a"})).json()
    assert (await send(client, f"/conversations/{made['id']}")).json()["model"] == "smart-1"
    assert (await client.get("/models")).json()["of_assistants"] == {"a": "smart-1"}


async def test_what_a_provider_needs_back_is_shown_to_no_client(connect, workspace):
    call = ToolCall("c1", "tasks__add-task", '{"name": "Tea"}')
    reply = [Reasoning("Hmm."), ProviderState({"signature": "c2ln"}), call]
    client = await connect(reply, calls="native")
    path = (await say(client, "Buy tea"))["path"]
    stored = await (await workspace()).conversations.get(path.rpartition("/")[2])
    assert stored.messages[1].provider_state == {"signature": "c2ln"}
    for route in (path, f"{path}/events?follow=false", f"{path}/export?format=json"):
        text = (await client.get(route)).text
        assert "Hmm." in text
        assert "c2ln" not in text


async def test_the_first_start_offers_what_is_at_hand(start, model_server, monkeypatch):
    ollama, provider = await model_server(ollama_has=["qwen3:8b"]), await model_server()
    monkeypatch.setenv("OLLAMA_HOST", ollama.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "s3cret")
    owner, member = await start(), await start(member="ada")
    offers = (await owner.get("/model-offers")).json()["offers"]
    assert [one["id"] for one in offers] == ["ollama:qwen3:8b", "anthropic", "local"]
    assert (await member.get("/model-offers")).json() == {"is_open": True, "offers": []}

    ollama.refusal = "Out of memory"
    choice = {"id": "ollama:qwen3:8b"}
    assert "Out of memory" in (await owner.post("/model-offers", json=choice)).json()["error"]
    ollama.refusal = None
    assert (await owner.post("/model-offers", json=choice)).status_code == 204
    assert (await owner.post("/model-offers", json={"id": "local"})).status_code == 409
    assert (await say(await start(), "Hi"))["text"] == "I am qwen3:8b."
    assert not (await member.get("/model-offers")).json()["is_open"]
    assert "s3cret" not in ollama.keys


async def test_with_nothing_at_hand_there_is_no_choice(start):
    assert (await (await start()).get("/model-offers")).json() == {"is_open": False, "offers": []}
