"""Secrets at rest."""

import json

import pytest
from aiohttp import web
from cryptography.fernet import Fernet

from tests.support import manifest
from tests.support.commands import cli
from tests.support.routes import say

LOSSES = {
    "secrets.key is missing": None,
    "secrets.key is empty": b"",
    "secrets.key is damaged": b"\xff\x00half a k",
    "the key in secrets.key is not the original one": Fernet.generate_key(),
}


def lose(home, content=None):
    old = (home / "secrets.key").read_bytes()
    (home / "secrets.key").unlink()
    if content is not None:
        (home / "secrets.key").write_bytes(content)
    return old


@pytest.fixture
async def start(team, serve, tmp_path):
    """A server whose plugin `api` answers with the length of the token that it was sent."""

    async def handle(request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return web.Response(text=f"{len(token)} letters")

    async def start(optional=False, **options):
        plugin = {
            "auth": {"type": "bearer", "optional": optional},
            "settings": [{"name": "region", "default": "eu"}],
            "headers": {"X-Region": "{region}"},
        }
        (tmp_path / "api.json").write_text(json.dumps(manifest(await serve(handle), plugin=plugin)))
        return await team(plugins=["api.json"], **options)

    return start


async def enter(client, token):
    reply = await client.patch("/plugins/api/values", json={"secrets": {"token": token}})
    assert reply.status_code == 200, reply.text


async def called(client):
    return (await say(client, "!api go"))["text"]


@pytest.mark.parametrize("cause", LOSSES)
async def test_a_lost_key_is_named_and_putting_it_back_restores_all(start, home, caplog, cause):
    owner = await (await start())("owner")
    await enter(owner, "s3cret")
    old = lose(home, LOSSES[cause])
    text = await called(owner)
    assert cause in text
    assert "put the old key back" in text
    assert str(home) not in text
    assert cause in (await owner.get("/plugins")).json()["plugins"][0]["problem"]
    saved = await owner.patch("/plugins/api/values", json={"settings": {"region": "us"}})
    assert saved.json()["values"][0]["value"] == "us"
    assert caplog.text.count(cause) == 1
    assert (home / "secrets.key").exists() is (LOSSES[cause] is not None)
    (home / "secrets.key").write_bytes(old)
    assert await called(owner) == "6 letters"


@pytest.mark.parametrize("cause", LOSSES)
async def test_a_secret_can_be_entered_again_and_both_keys_then_serve(start, home, cause):
    client_of = await start()
    owner, ada = await client_of("owner"), await client_of("ada")
    await enter(owner, "s3cret")
    await enter(ada, "adas-s3cret")
    old = lose(home, LOSSES[cause])
    await enter(owner, "new-s3cret")
    assert await called(owner) == "10 letters"
    assert "is not the original one" in await called(ada)
    now = (home / "secrets.key").read_bytes()
    assert now.startswith(LOSSES[cause] or b"")
    (home / "secrets.key").write_bytes(now + b"\n" + old)
    assert await called(owner) == "10 letters"
    assert await called(ada) == "11 letters"


async def test_a_replica_with_another_key_says_so(start, monkeypatch):
    owner = await (await start())("owner")
    await enter(owner, "s3cret")
    monkeypatch.setenv("RELAY_SECRETS_KEY", Fernet.generate_key().decode())
    assert "configuration is not the original one" in await called(owner)


async def test_a_lost_optional_secret_does_not_make_the_call_anonymous(start, home):
    owner = await (await start(optional=True))("owner")
    await enter(owner, "s3cret")
    lose(home)
    assert "secrets.key is missing" in await called(owner)
    await enter(owner, "")
    assert await called(owner) == "0 letters"


async def test_a_lost_secret_is_not_replaced_by_the_owners(start, home):
    client_of = await start(users={"shared_secrets": ["api"]})
    owner, ada, bo = [await client_of(name) for name in ("owner", "ada", "bo")]
    await enter(owner, "s3cret")
    await enter(ada, "adas-s3cret")
    lose(home)
    assert "secrets.key is missing" in await called(bo)
    await enter(owner, "new-s3cret")
    assert await called(bo) == "10 letters"
    assert "can no longer be decrypted" in await called(ada)


async def test_a_secret_from_the_environment_outlives_the_key(start, home):
    await enter(await (await start())("owner"), "s3cret")
    lose(home)
    finished = await cli("call", "-p", "api.json", "api go")
    assert "secrets.key is missing" in finished.out + finished.err
    finished = await cli("call", "-p", "api.json", "api go", RELAY_API__TOKEN="from-outside")
    assert finished.out == "12 letters\n"


@pytest.mark.parametrize("cause", LOSSES)
async def test_a_models_lost_key_is_named(team, model_server, home, caplog, cause):
    owner = await (await team())("owner")
    model = {"name": "m", "base_url": (await model_server()).url, "key": "s3cret"}
    await owner.post("/models", json=model)
    old = lose(home, LOSSES[cause])
    assert cause in (await owner.get("/models")).text
    assert cause in caplog.text
    (home / "secrets.key").write_bytes(old)
    assert "decrypted" not in (await owner.get("/models")).text
    lose(home, LOSSES[cause])
    await owner.delete("/models/m")
    assert (await owner.post("/models", json=model)).is_success
    assert "decrypted" not in (await owner.get("/models")).text


async def test_rotating_the_key_keeps_secrets_and_retires_the_old_one(workspace, home, database):
    space = await workspace(database)
    await space.plugins.add_bundled("github")
    await space.plugins.configure("github", {}, {"token": "t0ken"})
    old = (home / "secrets.key").read_text().strip()
    assert (await cli("rotate-key", "--database", database)).code == 0
    for key, secrets in (
        ((home / "secrets.key").read_text().split()[0], {"token": "t0ken"}),
        (old, {}),
    ):
        (home / "secrets.key").write_text(key)
        assert (await space.plugins.current()).get("github").secrets == secrets
    failed = await cli("rotate-key", "--database", database, RELAY_SECRETS_KEY=old)
    assert failed.code == 1
    assert "No key opens 1" in failed.err
