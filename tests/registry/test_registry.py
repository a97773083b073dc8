"""Publishing and installing."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from aiohttp import web

from relay import Limits
from relay.calls.request import Permission
from relay.loader import loading
from relay.registry.changes import widening
from relay.registry.folder import FolderRepository
from tests.support import KEY, chat_server, manifest
from tests.support.commands import CommandError, cli, succeed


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


async def publish(*documents):
    for document in documents:
        Path("it.json").write_text(json.dumps(document))
        await succeed("publish", "it.json", "--to", "repo")


async def install(coordinates, alias=None):
    await succeed("install", coordinates, "--from", "repo", "--yes", *["--as", alias] * bool(alias))


async def installed():
    return dict(re.findall(r"^(\S+) +\w+ +(\S+) from ", (await succeed("list")).out, re.MULTILINE))


async def test_from_one_home_through_a_server_to_another(launch, spawn, serve, database, tmp_path):
    async def service(request):
        return web.Response(text="Page one")

    url, store = await serve(service), ("--database", database)
    server = await launch(*store)
    repo, ada = f"{server.url}/repo", (await cli("user", "add", "ada", *store)).out.strip()
    (tmp_path / "wiki.json").write_text(json.dumps(wiki(url=url)))

    def upload(key):
        first = {"RELAY_HOME": "first", "RELAY_REPO_KEY": key}
        return spawn("publish", "wiki.json", "--to", repo, **first).finish()

    assert "needs a valid key" in (await upload("")).err
    assert "not yours" in (await upload(ada)).err
    await cli("user", "set", "ada", "--groups", "com", *store)
    ends = await asyncio.gather(upload(ada), upload(KEY))
    won, lost = sorted(ends, key=lambda end: end.code)
    assert won.code == 0
    assert "published already" not in won.err
    assert lost.code == 1
    assert "published already" in lost.err

    second = {"RELAY_HOME": "second", "RELAY_REPO_KEY": ada}
    assert (await cli("install", "com.example:wiki", "--from", repo, **second)).code == 0
    assert "not a public address" in (await cli("call", "-p", "wiki", "wiki go", **second)).out
    seen = []
    model = await serve(chat_server("!wiki go", "It has one page.", seen=seen))
    options = "--model", "m", "--base-url", model, "--allow-host", url
    assert (await cli("chat", "Look", *options, **second)).out == "It has one page.\n"
    assert "Page one" in seen[1]["messages"][-1]["content"]


async def test_a_static_server_a_lock_and_an_altered_file(serve, tmp_path):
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
    assert refused.code == 1
    assert "does not match its digest" in refused.err
    (tmp_path / "repo").rename(tmp_path / "old")
    await publish(wiki(url="https://evil.example"))
    assert "not the file that the lock pins" in (await elsewhere("c")).err
    with pytest.raises(CommandError, match="repository was altered"):
        await install("com.example:wiki:1.0.0")


async def test_releases_stay_and_snapshots_are_replaced_and_pruned(tmp_path):
    await publish(wiki("1.9.0"), wiki("1.10.0"), wiki("2.0.0-SNAPSHOT"))
    for again in (wiki("1.9.0"), wiki("1.09.0"), wiki("1.9.0", group="COM.example")):
        with pytest.raises(CommandError, match="never changes"):
            await publish(again)
    await install("com.example:wiki")
    assert await installed() == {"wiki": "com.example:wiki:1.10.0"}
    await install("com.example:wiki:2.0.0-SNAPSHOT")
    await publish(wiki("2.0.0-SNAPSHOT", description="Newer"))
    await succeed("upgrade")
    assert "Newer" in (await succeed("prompt")).out
    assert len(list(tmp_path.glob("repo/snapshots/*/*/*/*.json"))) == 1

    (tmp_path / "relay.toml").write_text("retention.snapshots = 1e-9")
    await publish(wiki("3.0.0"))
    assert list(tmp_path.glob("repo/snapshots/*/*/*/*.json")) == []
    assert len(await FolderRepository(tmp_path / "repo", Limits(), 1).listings()) == 3


async def test_simultaneous_publishers_lose_nothing(spawn, tmp_path):
    for n in range(4):
        (tmp_path / f"{n}.json").write_text(json.dumps(wiki(f"1.0.{n % 3}", description=str(n))))
    publishers = [spawn("publish", f"{n}.json", "--to", "repo") for n in range(4)]
    ends = [await publisher.finish() for publisher in publishers]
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
async def test_what_cannot_be_published(tmp_path, document, words):
    with pytest.raises(CommandError, match=words):
        await publish(document)
    assert not (tmp_path / "repo").exists()


async def test_two_groups_with_one_name_and_no_variables(monkeypatch):
    monkeypatch.setenv("RELAY_WIKI__TOKEN", "the-operators")
    await publish(wiki(plugin={"auth": {"type": "bearer"}}), wiki(group="org.other"))
    await install("com.example:wiki")
    for alias in (None, "tasks", "github"):
        with pytest.raises(CommandError, match="is taken"):
            await install("org.other:wiki", alias)
    await install("org.other:wiki", "other")
    assert "User: Go\n!other go" in (await succeed("prompt")).out
    assert "relay configure wiki --secret token" in (await cli("call", "!wiki go")).out


async def test_secrets_and_permissions_follow_only_a_harmless_upgrade(workspace):
    auth = {"auth": {"type": "bearer"}}
    await publish(wiki(plugin=auth))
    await install("com.example:wiki")
    owner, ada = await workspace(), await workspace(user="ada")
    await cli("configure", "wiki", "--secret", "token", stdin="owners\n")
    await ada.plugins.configure("wiki", {}, {"token": "adas"})
    await ada.permissions.add(Permission("wiki", "anywhere", "go"))

    async def secrets():
        return [(await one.plugins.current()).get("wiki").secrets for one in (owner, ada)]

    await publish(wiki("1.1.0", plugin=auth, description="Reworded"))
    assert (await cli("upgrade")).code == 0
    await publish(wiki("2.0.0", plugin=auth, method="POST"))
    refused = await cli("upgrade")
    assert refused.code == 1
    assert "is now marked write" in refused.err
    assert (await installed())["wiki"].endswith("1.1.0")
    assert await secrets() == [{"token": "owners"}, {"token": "adas"}]
    assert len(await ada.permissions.all()) == 1
    await cli("upgrade", "wiki", stdin="y\n")
    assert (await installed())["wiki"].endswith("2.0.0")
    assert await secrets() == [{}, {}]
    assert len(await ada.permissions.all()) == 0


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
    old, new = (loading.load_manifests([one], Limits())[0].manifest for one in (old, new))
    said = " ".join(widening(old, new))
    assert words in said
    assert bool(said) == bool(words)


async def test_an_assistant_brings_its_plugins_and_pins_them():
    await publish(wiki(), wiki("2.0.0"), guide("1.0.0", "com.example:wiki:1.0.0", "web"))
    await install("com.example:guide")
    listed = (await succeed("list")).out.splitlines()
    assert [line.split()[0] for line in listed] == ["guide", "tasks", "web", "wiki"]
    for attempt in (install("com.example:wiki"), succeed("remove", "com.example:wiki")):
        with pytest.raises(CommandError, match="guide needs"):
            await attempt
    await publish(guide("1.1.0", "com.example:wiki:2.0.0", "web"))
    await succeed("upgrade")
    assert await installed() == {
        "guide": "com.example:guide:1.1.0",
        "wiki": "com.example:wiki:2.0.0",
    }
    await publish(guide("2.0.0", "com.example:gone"))
    with pytest.raises(CommandError, match=r"has no com\.example:gone"):
        await install("com.example:guide")
    assert (await installed())["guide"].endswith("1.1.0")
