"""One set of calls through every way in. Each must give the API the same requests."""

import json
import re
from contextlib import AsyncExitStack

import httpx
import httpx2
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from relay import Call, Relay, ToolCall
from relay.testing import ScriptedModel
from relay.web import create_app
from tests.support import KEY, OWNER, manifest, sent
from tests.support.mcp_client import answering, over_http
from tests.support.tool_server import write_servers

ARGS = [{"name": "id"}, {"name": "stars", "type": "integer", "max": 5}]
PLUGIN = manifest(plugin={"auth": {"type": "bearer"}}, method="PUT", endpoint="/n/{id}", args=ARGS)
SECRETS = {"api": {"token": "s3cret"}}
WRITE = ("PUT", "https://api.example/n/a%2Fb", "Bearer s3cret", b'{"stars":3}')


def parrot(messages):
    return messages[-1]["content"].replace("`", "").replace("!", "")


async def library(make, arguments, approve):
    return (await make.relay().execute(str(Call("api", "go", arguments)), approve=approve)).text


async def chat_api(make, arguments, approve, calls="text"):
    call = (
        str(Call("api", "go", arguments))
        if calls == "text"
        else [ToolCall("c", "api__go", json.dumps(arguments))]
    )
    client = make.client(make.app(call, parrot, calls=calls))
    key = (await client.post("/api/conversations")).json()["id"]
    turn = (await client.post(f"/api/conversations/{key}/messages", json={"text": "Go"})).json()
    if turn["approval"]:
        await client.post(f"/api/approvals/{turn['approval']['id']}", json={"approve": approve})
    return (await client.get(f"/api/conversations/{key}")).text


async def native(make, arguments, approve):
    return await chat_api(make, arguments, approve, "native")


async def v1(make, arguments, approve):
    client, history = make.client(make.app(str(Call("api", "go", arguments)), parrot)), []
    for text in ("Go", "yes" if approve else "no"):
        history.append({"role": "user", "content": text})
        reply = await client.post(
            "/v1/chat/completions", json={"model": "relay", "messages": history}
        )
        history.append(reply.json()["choices"][0]["message"])
        if "approval" not in history[-1]["content"]:
            break
    return json.dumps(history)


async def mcp(make, arguments, approve):
    callback = answering("accept" if approve else "decline")
    async with over_http(
        "http://localhost", httpx2.ASGITransport(make.app()), elicitation_callback=callback
    ) as client:
        return (await client.call_tool("api__go", arguments)).content[0].text


@pytest.fixture
async def make(api, tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(PLUGIN))
    options = {"secrets": SECRETS, "transport": httpx.MockTransport(api.async_handler)}

    stack = AsyncExitStack()

    class Make:
        def use_server(self, entry):
            write_servers("api.json", api=entry)
            del options["secrets"]

        def relay(self):
            return stack.push_async_exit(Relay.load("api.json", **options))

        def app(self, *replies, **more):
            app = create_app(
                "api.json", model=ScriptedModel(*replies), api_key=KEY, **options, **more
            )
            stack.push_async_callback(app.state.installation.listed_servers.aclose)
            return app

        def client(self, app, headers=OWNER):
            return httpx.AsyncClient(
                transport=httpx.ASGITransport(app), base_url="http://localhost", headers=headers
            )

    async with stack:
        yield Make()


@pytest.mark.parametrize("surface", [library, chat_api, native, v1, mcp])
@pytest.mark.parametrize(
    ("arguments", "approve", "requests", "words"),
    [
        ({"id": "a/b", "stars": 3}, True, [WRITE], "Bad key ***"),
        ({"id": "a/b", "stars": 3}, False, [], "declined"),
        ({"id": "a", "stars": 9}, True, [], "at most 5"),
        ({"id": "..", "stars": 1}, True, [], "part of the address"),
        ({"id": "a", "strs": 1}, True, [], "is not an argument"),
    ],
)
async def test_validation_approval_and_masking(
    make, api, surface, arguments, approve, requests, words
):
    api["all"].respond(401, text="Bad key s3cret")
    seen = await surface(make, arguments, approve)
    assert [
        (r.method, str(r.url), r.headers["authorization"], r.content) for r in sent(api)
    ] == requests
    assert words in seen
    assert "s3cret" not in seen


@pytest.mark.parametrize("surface", [library, chat_api, native, v1, mcp])
@pytest.mark.parametrize(
    ("arguments", "approve", "is_sent", "words"),
    [
        ({"id": "a/b", "stars": 3}, True, True, "Bad key ***"),
        ({"id": "a/b", "stars": 3}, False, False, "declined"),
        ({"id": "a", "stars": 9}, True, False, "at most 5"),
        ({"id": "a", "strs": 1}, True, False, "is not an argument"),
    ],
)
async def test_the_same_for_an_mcp_server(
    make, tool_server, surface, arguments, approve, is_sent, words
):
    stars = {"type": "integer", "maximum": 5}
    tool_server.tool("go", "Bad key sesame", id={"type": "string"}, stars=stars)
    make.use_server(tool_server.program(env={"API_KEY": "sesame"}))
    seen = await surface(make, arguments, approve)
    assert tool_server.calls == ([("go", arguments)] if is_sent else [])
    assert words in seen
    assert "sesame" not in seen


async def test_a_host_mounts_it_with_its_own_users_and_policy(make, api, caplog):
    async def who(request):
        return request.headers.get("x-user")

    async def policy(request):
        return {"ada": True, "bo": False}.get(request.user)

    host = Starlette(routes=[Mount("/chat", make.app(authenticate=who, approve=policy))])
    assert (await make.client(host).get("/chat/api/conversations")).status_code == 401
    assert (await make.client(host).get("/chat/static/main.js")).status_code == 200
    ends = {}
    for user in ("ada", "bo", "cy"):
        client = make.client(host, {"x-user": user})
        path = (
            f"/chat/api/conversations/{(await client.post('/chat/api/conversations')).json()['id']}"
        )
        ends[user] = (await client.post(f"{path}/messages", json={"text": "!api go 1"})).json()
    assert ends["ada"]["text"] == "ok"
    assert "declined" in ends["bo"]["text"]
    assert len(sent(api)) == 1
    ada, approval = (
        make.client(host, {"x-user": "ada"}),
        f"/chat/api/approvals/{ends['cy']['approval']['id']}",
    )
    assert (await ada.get(path)).status_code == 404
    assert (await ada.post(approval, json={"approve": True})).status_code == 404
    assert len(re.findall("lifespan_context", caplog.text)) == 1
