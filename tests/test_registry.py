"""Publishing and installing."""

import asyncio
import json
import random

import pytest
from aiohttp import web

from relay import Limits, RelayError
from relay.calls.request import Permission
from relay.cli import installing
from relay.loader.loading import load_manifests
from relay.manifest.coordinates import Coordinates
from relay.registry.changes import widening
from relay.registry.folder import FolderRepository
from relay.service.config import Config
from relay.service.installation import Installation
from tests.support import KEY, chat_server, cli, manifest


def wiki(version="1.0.0", url="https://wiki.example", group="com.example", plugin=None, **command):
    own = {"name": "wiki", "group": group, "version": version, **(plugin or {})}
    return manifest(url, plugin=own, **{"examples": [{"ask": "Go", "call": "!wiki go"}], **command})


def guide(version, *plugins, **fields):
    return {
        "name": "guide",
        "group": "com.example",
        "version": version,
        "plugins": plugins,
        **fields,
    }


@pytest.fixture
async def space():
    async with Installation(Config()) as installation:
        workspace = installation.owner
        yield workspace


@pytest.fixture
def publish(space, tmp_path):
    async def publish(*documents):
        for document in documents:
            (tmp_path / "it.json").write_text(json.dumps(document))
            await installing.publish(space, tmp_path / "it.json", "repo")

    return publish


@pytest.fixture
def install(space):
    async def install(text, alias=None):
        await (await installing.plan_one(space, text, "repo", alias)).apply()

    return install


async def installed(space):
    shelved = (await space.plugins.current()).by_name.values()
    return {one.name: one.pin.coordinates for one in shelved if one.pin}


async def test_from_one_home_through_a_server_to_another(launch, serve, database, tmp_path):
    async def service(request):
        return web.Response(text="Page one")

    url, store = await serve(service), ("--database", database)
    server = await launch(*store)
    repo, ada = f"{server.url}/repo", (await cli("user", "add", "ada", *store)).out.strip()
    (tmp_path / "wiki.json").write_text(json.dumps(wiki(url=url)))

    def publish(key):
        return cli("publish", "wiki.json", "--to", repo, RELAY_HOME="first", RELAY_REPO_KEY=key)

    assert "needs a valid key" in (await publish("")).err
    assert "not yours" in (await publish(ada)).err
    await cli("user", "set", "ada", "--groups", "com", *store)
    ends = await asyncio.gather(publish(ada), publish(KEY))
    assert sorted((end.code, "published already" in end.err) for end in ends) == [
        (0, False),
        (1, True),
    ]

    second = {"RELAY_HOME": "second", "RELAY_REPO_KEY": ada}
    assert (await cli("install", "com.example:wiki", "--from", repo, **second)).code == 0
    assert "not a public address" in (await cli("call", "-p", "wiki", "wiki go", **second)).out
    seen = []
    model = await serve(chat_server("!wiki go", "It has one page.", seen=seen))
    options = "--model", "m", "--base-url", model, "--allow-host", url
    assert (await cli("chat", "Look", *options, **second)).out == "It has one page.\n"
    assert "Page one" in seen[1]["messages"][-1]["content"]


async def test_a_static_server_a_lock_and_an_altered_file(publish, install, serve, tmp_path):
    async def static(request):
        return web.FileResponse(tmp_path / "repo" / request.path[1:])

    url = await serve(static)
    await publish(wiki())
    await install("com.example:wiki", "docs")
    (tmp_path / "relay.lock").write_text((await cli("lock")).out)
    await publish(wiki("1.1.0"))

    def elsewhere(home):
        return cli("install", "--lock", "relay.lock", "--from", url, RELAY_HOME=home)

    assert (await elsewhere("b")).out == "Installed docs\n"
    assert "com.example:wiki:1.0.0" in (await cli("list", RELAY_HOME="b")).out
    file = tmp_path / "repo/releases/com.example/wiki/1.0.0.json"
    file.write_text(file.read_text().replace("wiki.example", "evil.example"))
    refused = await elsewhere("c")
    assert (refused.code, "does not match its digest" in refused.err) == (1, True)
    (tmp_path / "repo").rename(tmp_path / "old")
    await publish(wiki(url="https://evil.example"))
    assert "not the file that the lock pins" in (await elsewhere("c")).err
    with pytest.raises(RelayError, match="repository was altered"):
        await install("com.example:wiki:1.0.0")


def test_versions_are_ordered_as_in_maven():
    before = ["-alpha", "-a2", "-beta", "-beta.2", "-beta.10", "-m1", "-rc1", "-SNAPSHOT"]
    labels = [*before, "", "-sp", "-jre", "-2"]
    versions = ["0.9.9", *(f"1.0.0{label}" for label in labels), "1.0.1", "1.9.0", "1.10.0"]
    shuffled = random.Random(1).sample(versions, len(versions))
    assert sorted(shuffled, key=lambda version: Coordinates("g", "n", version).order) == versions


async def test_releases_stay_and_snapshots_are_replaced_and_pruned(
    publish, install, space, tmp_path
):
    await publish(wiki("1.9.0"), wiki("1.10.0"), wiki("2.0.0-SNAPSHOT"))
    for again in (wiki("1.9.0"), wiki("1.09.0"), wiki("1.9.0", group="COM.example")):
        with pytest.raises(RelayError, match="never changes"):
            await publish(again)
    await install("com.example:wiki")
    assert await installed(space) == {"wiki": "com.example:wiki:1.10.0"}
    await install("com.example:wiki:2.0.0-SNAPSHOT")
    await publish(wiki("2.0.0-SNAPSHOT", description="Newer"))
    await installing.upgrade(space, [], None, yes=False)
    assert "Newer" in (await space.relay()).prompt()
    assert len(list(tmp_path.glob("repo/snapshots/*/*/*/*.json"))) == 1

    space.config = Config(retention={"snapshots": 1e-9})
    await publish(wiki("3.0.0"))
    assert list(tmp_path.glob("repo/snapshots/*/*/*/*.json")) == []
    assert len(await FolderRepository(tmp_path / "repo", Limits(), 1).listings()) == 3


async def test_simultaneous_publishers_lose_nothing(tmp_path):
    for n in range(4):
        (tmp_path / f"{n}.json").write_text(json.dumps(wiki(f"1.0.{n % 3}", description=str(n))))
    ends = await asyncio.gather(*(cli("publish", f"{n}.json", "--to", "repo") for n in range(4)))
    assert sorted(end.code for end in ends) == [0, 0, 0, 1]
    assert len(await FolderRepository(tmp_path / "repo", Limits(), 1).listings()) == 3


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (manifest(), "needs a `group` and a `version`"),
        (wiki(method="NO GOOD"), "one HTTP method"),
        (wiki(examples=[{"ask": "a", "call": "!wiki go", "request": "GET /other"}]), "own tests"),
        (guide("1.0.0", model="m", baseURL="https://models.example"), "model server"),
        (guide("1.0.0", model="local:/etc/passwd"), "model server"),
        (guide("1.0.0", "mine"), "not bundled"),
        (guide("1.0.0", "a:b:1.0.0-SNAPSHOT"), "cannot rest on"),
    ],
)
async def test_what_cannot_be_published(publish, tmp_path, document, words):
    with pytest.raises(RelayError, match=words):
        await publish(document)
    assert not (tmp_path / "repo").exists()


async def test_two_groups_with_one_name_and_no_variables(publish, install, space, monkeypatch):
    monkeypatch.setenv("RELAY_WIKI__TOKEN", "the-operators")
    await publish(wiki(plugin={"auth": {"type": "bearer"}}), wiki(group="org.other"))
    await install("com.example:wiki")
    for alias in (None, "tasks", "github"):
        with pytest.raises(RelayError, match="is taken"):
            await install("org.other:wiki", alias)
    await install("org.other:wiki", "other")
    relay = await space.relay()
    assert "User: Go\n!other go" in relay.prompt()
    assert "relay configure wiki --secret token" in (await relay.execute("!wiki go")).text


async def test_secrets_and_permissions_follow_only_a_harmless_upgrade(publish, install, space):
    auth = {"auth": {"type": "bearer"}}
    await publish(wiki(plugin=auth))
    await install("com.example:wiki")
    ada = Installation(space.config).workspace("ada")
    await cli("configure", "wiki", "--secret", "token", stdin="owners\n")
    await ada.plugins.configure("wiki", {}, {"token": "adas"})
    await ada.permissions.add(Permission("wiki", "anywhere", "go"))

    async def held():
        secrets = [(await one.plugins.current()).get("wiki").plugin.secrets for one in (space, ada)]
        return (await installed(space))["wiki"][-5:], secrets, len(await ada.permissions.all())

    await publish(wiki("1.1.0", plugin=auth, description="Reworded"))
    assert (await cli("upgrade")).code == 0
    await publish(wiki("2.0.0", plugin=auth, method="POST"))
    refused = await cli("upgrade")
    assert (refused.code, "is now marked write" in refused.err) == (1, True)
    assert await held() == ("1.1.0", [{"token": "owners"}, {"token": "adas"}], 1)
    await cli("upgrade", "wiki", stdin="y\n")
    assert await held() == ("2.0.0", [{}, {}], 0)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (wiki(), wiki(url="https://wiki.example/v2", endpoint="/other"), ""),
        (wiki(), wiki(url="http://wiki.example"), "http://wiki.example:80, which is new"),
        (wiki(), wiki(apiURL="https://far.example"), "far.example:443, which is new"),
        (wiki(), wiki(plugin={"auth": {"type": "basic"}}), "from none, to basic"),
        (wiki(plugin={"private": True}), wiki(), "no longer count as private"),
        (wiki(method="POST"), wiki(method="POST", effect="read"), "now marked read"),
        (wiki(), wiki(method="POST", effect="read"), "runs without asking"),
        (wiki(method="POST"), wiki(method="POST", endpoint="/all"), "another request"),
        (wiki(method="POST"), wiki(url="https://wiki.example/admin", method="POST"), "another"),
        (wiki(), wiki(plugin={"headers": {"X-Method": "DELETE"}}), "other headers"),
        (guide("1.0.0"), guide("1.0.0", "web"), "uses web"),
        *(
            [
                *(
                    wiki(
                        url="{url}",
                        plugin={"settings": [{"name": "url", "default": f"https://{host}"}]},
                    )
                    for host in "ab"
                ),
                "https://b:443, which is new",
            ],
        ),
    ],
)
def test_changes_in_reach(old, new, words):
    old, new = (load_manifests([one], Limits())[0].manifest for one in (old, new))
    said = " ".join(widening(old, new))
    assert words in said and bool(said) == bool(words)


async def test_an_assistant_brings_its_plugins_and_pins_them(publish, install, space):
    await publish(wiki(), wiki("2.0.0"), guide("1.0.0", "com.example:wiki:1.0.0", "web"))
    await install("com.example:guide")
    assert list((await space.plugins.current()).by_name) == ["guide", "tasks", "web", "wiki"]
    for attempt in (install("com.example:wiki"), space.plugins.remove("com.example:wiki")):
        with pytest.raises(RelayError, match="guide needs"):
            await attempt
    await publish(guide("1.1.0", "com.example:wiki:2.0.0", "web"))
    await installing.upgrade(space, [], None, yes=False)
    assert await installed(space) == {
        "guide": "com.example:guide:1.1.0",
        "wiki": "com.example:wiki:2.0.0",
    }
    await publish(guide("2.0.0", "com.example:gone"))
    with pytest.raises(RelayError, match=r"has no com\.example:gone"):
        await install("com.example:guide")
    assert (await installed(space))["guide"].endswith("1.1.0")
