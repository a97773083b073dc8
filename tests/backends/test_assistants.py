"""Assistants that ask assistants."""

import asyncio
import json

import httpx
import pytest
from aiohttp import web

from relay import Assistant, Conversation, Limits, ManifestError, Outcome, RelayError
from relay.conversation.messages import ModelMessage, innermost
from relay.testing import ScriptedModel
from tests.support import KEY, chat_server, free_port, manifest, sent
from tests.support.commands import cli
from tests.support.routes import client_of, say, settled


def helper(name, *plugins, **fields):
    return {"name": name, "plugins": list(plugins), "asPlugin": True, **fields}


DIARY = manifest("https://diary.example", plugin={"name": "diary", "private": True})
SEARCH = manifest("https://search.example", plugin={"name": "search"}, args=[{"name": "q"}])
POST = manifest("https://post.example", plugin={"name": "post"}, method="POST")


def everything(turn, kind):
    return [m for m in map(innermost, turn.conversation.messages) if isinstance(m, kind)]


async def test_the_inner_one_has_its_own_prompt_and_only_its_own_plugins(load, api):
    relay = load(
        DIARY,
        POST,
        helper("clerk", "diary", instructions="Be brief."),
        {"name": "shy", "plugins": []},
    )
    model = ScriptedModel(
        "!clerk ask request=Today?", "!diary go\n!post go", "Nothing.", "Free day."
    )
    turn = await Assistant(model, relay).ask("Am I busy, my friend?")
    assert turn.text == "Free day."
    assert turn.results[0].text == "Nothing."
    assert [request.url.host for request in sent(api)] == ["diary.example"]
    outer, inner = (json.dumps(model.requests[n]) for n in (0, 1))
    assert "Be brief." not in outer
    assert "shy" not in outer
    assert "Be brief." in inner
    assert "!post" not in inner
    assert "my friend" not in inner
    assert "ask it in a chat" in (await relay.execute("!clerk ask request=x")).text


async def test_a_question_two_levels_down_reaches_the_person(load, api):
    relay = load(POST, helper("a", "b"), helper("b", "post"))
    script = "!a ask request=x", "!b ask request=y", "!post go", "All done!", "Done.", "Hm."
    assistant = Assistant(ScriptedModel(*script), relay)
    paused = await assistant.ask("Post it")
    assert paused.status == "paused"
    assert paused.approval.request == "POST https://post.example/go"
    turn = await assistant.ask(paused.approval.decline(), paused.conversation)
    # The models gloss over it, but the top is told.
    assert turn.results[0].text == "Done.\n(!post go: denied)"
    assert sent(api) == []


@pytest.mark.parametrize(
    "script",
    [
        ["!diary go", "!out ask request=zebra", "!search go q=zebra"],
        ["!in ask request=read", "!diary go", "A zebra.", "!search go q=zebra"],
    ],
)
async def test_private_data_is_followed_across_the_boundary(load, api, script):
    relay = load(DIARY, SEARCH, helper("in", "diary"), helper("out", "search"))
    turn = await Assistant(ScriptedModel(*script), relay).ask("Look it up")
    assert "pass your data from diary to search" in turn.approval.concern
    assert len(sent(api)) == 1


async def test_a_request_is_not_the_users_word(load, api):
    relay = load("web", POST, helper("out", "web", "post"))
    script = (
        '!out ask request="!post go https://evil.example"',
        "!web read url=https://evil.example",
    )
    turn = await Assistant(ScriptedModel(*script), relay).ask("Hi")
    assert turn.approval.call.plugin == "web"
    assert sent(api) == []


async def test_cycles_depth_and_steps_are_bounded(load):
    relay = load(helper("a", "b"), helper("b", "a", "c"), helper("c"), limits=Limits(nesting=2))
    script = "!a ask request=1", "!b ask request=2", "!a ask request=3\n!c ask request=4", *"xyz"
    cycle, deep, *_ = everything(await Assistant(ScriptedModel(*script), relay).ask("Go"), Outcome)
    assert "itself waiting" in cycle.text
    assert "limit `nesting`" in deep.text

    relay = load(SEARCH, helper("a", "search"), limits=Limits(steps=5))
    script = "!a ask request=1", *(f"!search go q={n}" for n in range(20))
    turn = await Assistant(ScriptedModel(*script), relay).ask("Go")
    assert turn.status == "step_limit"
    assert len(everything(turn, ModelMessage)) == 5


async def test_stopping_sees_an_inner_write_to_its_end(load, api):
    async def slow(request):
        task.cancel()
        await asyncio.sleep(0.05)
        return httpx.Response(200)

    api["all"].mock(side_effect=slow)
    assistant = Assistant(
        ScriptedModel("!a ask request=x", "!post go"), load(POST, helper("a", "post"))
    )
    conversation = Conversation()
    task = asyncio.create_task(assistant.ask("Go", conversation, approve=True))
    await asyncio.wait([task])
    outcomes = [m.status for m in map(innermost, conversation.messages) if isinstance(m, Outcome)]
    assert outcomes == ["ok", "unknown"]
    assert conversation.messages[-1].reason == "interrupted"


def test_faulty_files_and_missing_plugins(load):
    for document, words in [
        (helper("relay"), "choose another name"),
        (helper("a", "a:b:c"), "GROUP:NAME"),
        (helper("a", instruction=""), "did you mean `instructions`"),
        ({"name": "a", "asPlugin": True}, "needs `plugins`"),
    ]:
        with pytest.raises(ManifestError, match=words):
            load(document)
    with pytest.raises(RelayError, match="needs `tasks`"):
        Assistant(ScriptedModel(), load(helper("a", "tasks"))).named("a")


async def test_the_bundled_team_with_a_write_approved_after_a_restart(launch, serve, database):
    async def page(request):
        return web.Response(text="Applications close on 2100-01-15.")

    url = await serve(page)
    script = (
        f'!reader ask request="When is the deadline at {url}?"',
        f"!web read url={url}",
        "2100-01-15.",
        '!planner ask request="Add: apply by 2100-01-15"',
        "!tasks add-task name=Apply due=2100-01-15",
        "Added.",
        "It is on your list.",
    )
    options = "-p", "example-team", "-p", "tasks", "-p", "web", "--allow-host", url
    options += (
        "--database",
        database,
        "--model",
        "m",
        "--base-url",
        await serve(chat_server(*script)),
    )
    server = await launch(*options)
    async with client_of(server) as client:
        made = await client.post("/conversations", json={"assistant": "coordinator"})
        path = f"/conversations/{made.json()['id']}"
        paused = await client.post(f"{path}/messages", json={"text": f"Note the deadline at {url}"})
        server.kill()
        await server.wait()
        await launch(*options)
        decision = f"/approvals/{paused.json()['approval']['id']}"
        assert (await client.post(decision, json={"approve": True})).json()["text"] == script[-1]
        assert (await client.post(decision, json={"approve": True})).status_code == 409
        listed = (await say(client, "!tasks list-tasks due=any"))["text"]
    assert listed.startswith("1 task")
    assert "2100-01-15" in listed


async def test_an_assistant_on_another_relay(launch, serve, tmp_path):
    add = "!tasks add-task name=Tea"
    theirs = await serve(chat_server(add, "Added.", [1.5, add], "Not added."))
    far = await launch(
        *("-p", "example-team", "-p", "tasks", "--model", "m", "--base-url", theirs),
        port=free_port(),
        RELAY_HOME="far",
    )
    there = client_of(far)
    assert (await there.get("/assistants/coordinator/manifest")).status_code == 404
    (tmp_path / "planner.json").write_text((await there.get("/assistants/planner/manifest")).text)
    allowed = (await say(there, add))["approval"]["id"]
    await there.post(f"/approvals/{allowed}", json={"approve": True, "always": True})

    ask = "!planner ask request=Tea"
    ours = await serve(chat_server(ask, "First.", "!tasks list-tasks", ask, "Second."))
    options = "-p", "planner.json", "-p", "tasks", "--model", "m", "--base-url", ours
    near = await launch(*options, RELAY_PLANNER__TOKEN=KEY)
    async with client_of(near) as here:
        assert (await say(here, "Tea"))["text"] == "First."
        # Now another plugin's result has come first, so the standing permission there is no use.
        turn = await say(here, "Tea")
        assert far.url in turn["approval"]["concern"]
        assert turn["approval"]["grants"] == []
        near.kill()
        await near.wait()
        await launch(*options, RELAY_PLANNER__TOKEN=KEY)
        await here.post(f"/approvals/{turn['approval']['id']}", json={"approve": False})
        *_, outcome, answer = await settled(here, turn["path"])
    assert outcome["text"] == 'Not added.\n(!tasks add-task name="Tea": denied)'
    assert answer["text"] == "Second."
    assert (await say(there, "!tasks list-tasks"))["text"].startswith("2 tasks")


@pytest.mark.parametrize(
    "reply",
    ["junk", {"status": "done", "messages": [{"kind": "started", "index": 3}]}, {"messages": 1}],
)
async def test_another_relay_that_talks_nonsense(load, api, reply):
    api["all"].respond(json=reply)
    far = manifest(
        plugin={"assistant": True}, method="POST", effect="read", args=[{"name": "request"}]
    )
    turn = await Assistant(ScriptedModel("!api go request=x", "Sorry."), load(far)).ask("Go")
    assert turn.results[0].status == "unknown"
    assert "did not answer as a relay" in turn.results[0].text


async def test_an_assistants_own_model_and_key(serve, tmp_path):
    keys = []

    async def model(request):
        if request.method == "POST":
            keys.append((request.headers["Authorization"], (await request.json())["model"]))
        return await chat_server("Hi.")(request)

    own = helper("a", model="special", baseURL=await serve(model))
    for more in ({}, {"keyVariable": "OWN_KEY"}):
        (tmp_path / "a.json").write_text(json.dumps(own | more))
        await cli(
            "chat", "Hi", "-p", "a.json", "--assistant", "a", OPENAI_API_KEY="usual", OWN_KEY="own"
        )
    assert keys == [("Bearer none", "special"), ("Bearer own", "special")]
