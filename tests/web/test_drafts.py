"""Editing, trying and replacing a plugin through the API, and what each may cost."""

import json

import pytest
from aiohttp import web

from tests.registry.test_registry import guide, install, publish, wiki
from tests.support import manifest
from tests.support.routes import say

KEYED = {"auth": {"type": "bearer"}, "settings": [{"name": "url"}]}


def text(url="{url}", **plugin):
    return json.dumps(manifest(url, plugin=plugin))


async def listed(client):
    return {one["name"]: one for one in (await client.get("/plugins")).json()["plugins"]}


async def review(client, draft, **fields):
    return (await client.post("/drafts/review", json={"text": draft, **fields})).json()


async def attempt(client, draft, call="!api go", **fields):
    reply = await client.post("/drafts/call", json={"manifest": draft, "call": call, **fields})
    return reply.json()


@pytest.fixture
async def service(serve):
    """It answers `Welcome` to the key `open-sesame`."""

    async def handle(request):
        is_known = request.headers.get("Authorization") == "Bearer open-sesame"
        return web.Response(text="Welcome" if is_known else "Stranger")

    return await serve(handle)


async def with_key(client, service):
    await client.post("/plugins", json={"manifest": text(**KEYED)})
    values = {"settings": {"url": service}, "secrets": {"token": "open-sesame"}}
    await client.patch("/plugins/api/values", json=values)
    return client


@pytest.fixture
async def keyed(connect, service):
    return await with_key(await connect(), service)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"settings": {"url": "https://other.example"}, "keep_secrets": True}, 409),
        ({"settings": {"url": ""}, "keep_secrets": True}, 409),
        ({"secrets": {"token": " "}}, 400),
    ],
)
async def test_a_slip_does_not_delete_the_key(keyed, change, status):
    assert (await keyed.patch("/plugins/api/values", json=change)).status_code == status
    assert (await attempt(keyed, text(**KEYED)))["text"] == "Welcome"


async def test_a_new_address_with_a_new_key_needs_no_question(keyed):
    change = {"settings": {"url": "https://other.example"}, "secrets": {"token": "another"}}
    reply = await keyed.patch("/plugins/api/values", json={**change, "keep_secrets": True})
    assert reply.status_code == 200


async def test_a_renamed_plugin_keeps_its_key_and_stays_switched_off(connect, database, service):
    keyed = await with_key(await connect(database=database), service)
    chat = (await keyed.post("/conversations", json={"plugins_off": ["api"]})).json()["id"]
    renamed = text(name="shop", **KEYED)
    await keyed.post("/plugins", json={"manifest": renamed, "edits": "api"})
    assert list(await listed(keyed)) == ["shop", "tasks"]
    assert (await attempt(keyed, renamed, "!shop go"))["text"] == "Welcome"
    assert "shop" in (await keyed.get(f"/conversations/{chat}")).json()["plugins_off"]


async def test_a_rename_takes_no_other_plugins_place(keyed):
    await keyed.post("/plugins", json={"manifest": text("https://a.example", name="shop")})
    draft = {"manifest": text(name="Shop", **KEYED), "edits": "api"}
    assert "already there" in (await review(keyed, draft["manifest"], edits="api"))["obstacle"]
    assert (await keyed.post("/plugins", json=draft)).status_code == 409


async def test_a_rename_strands_no_assistant(keyed):
    await keyed.post("/plugins", json={"manifest": json.dumps(guide("1.0.0", "api"))})
    draft = {"manifest": text(name="shop", **KEYED), "edits": "api"}
    assert "guide needs api" in (await keyed.post("/plugins", json=draft)).json()["error"]


async def test_a_review_warns_that_another_address_gets_no_key(keyed):
    moved = text("https://other.example", auth=KEYED["auth"])
    assert "credentials" in (await review(keyed, moved, edits="api"))["losses"][0]


async def test_nothing_is_overwritten_that_the_review_did_not_show(connect):
    client, mine = await connect(), text("https://mine.example")
    digest = (await review(client, mine))["digest"]
    await client.post("/plugins", json={"manifest": text("https://theirs.example")})
    reply = await client.post("/plugins", json={"manifest": mine, "accept": digest})
    assert reply.status_code == 409
    assert (await review(client, mine))["replaces"] == "api"


async def test_editing_a_plugin_that_was_installed_under_another_name(team):
    await publish(wiki(plugin={"auth": {"type": "bearer"}}))
    await install("com.example:wiki", "docs")
    client = await (await team())("owner")
    await client.patch("/plugins/docs/values", json={"secrets": {"token": "open-sesame"}})
    saved = (await client.get("/plugins/docs/manifest")).json()["manifest"]

    await client.post("/plugins", json={"manifest": saved, "edits": "docs"})
    assert (await listed(client))["docs"]["coordinates"] == "com.example:wiki:1.0.0"

    edited = saved.replace("/go", "/went")
    assert "no more upgrades" in (await review(client, edited, edits="docs"))["losses"][0]
    await client.post("/plugins", json={"manifest": edited, "edits": "docs"})
    plugins = await listed(client)
    assert "wiki" not in plugins
    assert plugins["docs"]["needs"] is None


async def test_a_key_for_trying_is_used_and_not_kept(connect, service):
    client, draft = await connect(), text(**KEYED)
    values = {"settings": {"url": service}, "secrets": {"token": "open-sesame"}}
    assert (await attempt(client, draft, **values))["text"] == "Welcome"
    assert "no credentials" in (await attempt(client, draft, settings=values["settings"]))["text"]


async def test_a_trial_cannot_aim_the_saved_key_at_another_address(keyed, closed_port):
    elsewhere = {"url": f"http://127.0.0.1:{closed_port}"}
    assert "no credentials" in (await attempt(keyed, text(**KEYED), settings=elsewhere))["text"]


@pytest.mark.parametrize(("method", "count"), [("PSOT", 1), ("post", 0), ("PROPFIND", 0)])
async def test_an_unknown_method_gets_a_warning(connect, method, count):
    found = await review(await connect(), json.dumps(manifest(method=method)))
    assert sum("did you mean `POST`" in warning for warning in found["warnings"]) == count


async def test_the_owner_allows_a_private_address_and_withdraws_it(connect, service):
    client = await connect()
    assert (await review(client, text(service)))["destinations"][0]["may_allow"]
    await client.patch("/private-hosts", json={"address": service, "allow": True})
    assert (await attempt(client, text(service)))["text"] == "Stranger"
    await client.patch("/private-hosts", json={"address": service, "allow": False})
    assert "not a public address" in (await attempt(client, text(service)))["text"]


async def test_an_allowed_address_serves_only_the_owners_plugins(team, service):
    client_of = await team("!api go", "Done.", plugins=["web"], users={"own_plugins": True})
    owner, ada = await client_of("owner"), await client_of("ada")
    change = {"address": service, "allow": True}
    assert (await ada.patch("/private-hosts", json=change)).status_code == 403
    await owner.patch("/private-hosts", json=change)
    assert (await ada.get("/private-hosts")).json()["hosts"] == []
    assert "not a public address" in (await attempt(ada, text(service)))["text"]

    fetch = (await listed(owner))["web"]["commands"][0]["name"]
    turn = await say(owner, f"!web {fetch} url={service}", approve=True)
    assert "not a public address" in (await owner.get(turn["path"])).text

    await owner.post("/plugins", json={"manifest": text(service)})
    assert "Stranger" in (await ada.get((await say(ada, "!api go"))["path"])).text


async def test_a_web_page_is_called_that(connect, serve):
    async def docs(request):
        return web.Response(text="<!DOCTYPE html>\n<p>openapi: 3.0.0</p>", content_type="text/html")

    client, url = await connect(), await serve(docs)
    await client.patch("/private-hosts", json={"address": url, "allow": True})
    assert "is a web page" in (await review(client, "", url=url))["error"]


async def test_an_assistants_review_has_its_plugins_model_and_writes(connect):
    found = await review(await connect(), json.dumps(guide("1.0.0", "tasks", "gone", model="big")))
    assert found["assistant"] == {"plugins": ["tasks", "gone"], "missing": ["gone"], "model": "big"}
    assert "tasks add-task" in [change["command"] for change in found["changes"]]


async def test_the_gallery_shows_an_assistants_writes(team):
    await publish(wiki(method="POST"), guide("1.0.0", "com.example:wiki"))
    client = await (await team(repositories={"here": "repo"}))("owner")
    wish = {"repository": "here", "coordinates": "com.example:guide"}
    steps = (await client.post("/gallery", json=wish)).json()["steps"]
    assert "Through wiki, it can change things: go." in steps[0]["summary"]


async def test_a_removed_assistants_chats_go_on(connect):
    client = await connect("Still here.")
    await client.post("/plugins", json={"manifest": json.dumps(guide("1.0.0", "tasks"))})
    chat = (await client.post("/conversations", json={"assistant": "Guide"})).json()["id"]
    assert (await client.get("/plugins/guide/chats")).json() == {"count": 1}
    await client.delete("/plugins/guide", params={"free_chats": True})
    turn = await client.post(f"/conversations/{chat}/messages", json={"text": "Hello"})
    assert turn.json()["text"] == "Still here."


async def test_only_a_members_last_key_is_their_only_way_in(team):
    client_of = await team()
    owner, ada = await client_of("owner"), await client_of("ada")

    async def verdicts(client):
        return [key["is_only_way_in"] for key in (await client.get("/keys")).json()]

    assert await verdicts(ada) == [True]
    for client in (owner, ada):
        await client.post("/keys", json={})
    assert await verdicts(ada) == [False, False]
    assert await verdicts(owner) == [False]
