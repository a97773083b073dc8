"""Jobs on real services, with the bundled manifests alone. End states are asked of the service."""

import asyncio
import base64
import hashlib
import io
import os
import re
import zipfile
from types import SimpleNamespace

import httpx
import pytest

from relay import Call, Limits, Relay
from relay.importers.importer import Importer
from tests.support import free_port, services

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("scenarios")]
KEY = "a-key-for-the-tests-0123"
OPS = {"owner": "ada", "repo": "ops"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folders = [tmp_path_factory.mktemp(name) for name in ("prometheus", "meilisearch", "jupyter")]
    with (
        services.gitea() as (url, token),
        services.prometheus(folders[0]) as prometheus,
        services.meilisearch(folders[1], KEY) as meilisearch,
        services.jupyter(folders[2], KEY) as jupyter,
        httpx.Client(
            base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, timeout=60
        ) as gitea,
    ):
        gitea.post("/user/repos", json={"name": "ops", "private": True, "auto_init": True})
        bug = gitea.post("/repos/ada/ops/labels", json={"name": "bug", "color": "ee0701"}).json()
        for number in range(1, 71):
            issue = {
                "title": f"Problem number {number}",
                "labels": [bug["id"]] * (number % 10 == 0),
            }
            gitea.post("/repos/ada/ops/issues", json=issue).raise_for_status()
        content = base64.b64encode(b"# Run book\n  Restart weekly.\n").decode()
        gitea.post("/repos/ada/ops/contents/docs/run book.md", json={"content": content})
        urls = {
            "gitea": url,
            "prometheus": prometheus,
            "meilisearch": meilisearch,
            "jupyter": jupyter,
        }
        tokens = {"gitea": token, "meilisearch": KEY, "jupyter": KEY}
        yield SimpleNamespace(gitea=gitea, files=folders[2] / "files", urls=urls, tokens=tokens)


@pytest.fixture
async def relay(world):
    environ = {f"RELAY_{name.upper()}__URL": url for name, url in world.urls.items()}
    environ |= {f"RELAY_{name.upper()}__TOKEN": token for name, token in world.tokens.items()}
    async with Relay.load(*world.urls, environ=environ) as relay:
        yield relay


@pytest.fixture
def run(relay, world):
    async def run(start, expect="ok", /, **arguments):
        line = f"!{start}" + str(Call("", "", arguments)).replace("!", " ", 1)
        result = await relay.execute(line, approve=True)
        assert result.status == expect, result.text
        assert not any(token in repr(result) for token in world.tokens.values())
        return result.text

    return run


def field(name, text):
    return re.search(rf"^{name}: (.*)$", text, re.MULTILINE)[1]


def handle(text):
    return re.search(r"asset://\w+", text)[0]


async def test_file_a_bug(run, world):
    repo = {"owner": "ada", "repo": "shop"}
    await run("gitea create-repo", name="shop")
    labels = [field("id", await run("gitea create-label", **repo, name=name)) for name in "ab"]
    body = 'It said "no" and `exit`ed.\n\n$HOME, Café ✓\n!tasks list-tasks\nEnd'
    await run(
        "gitea create-issue", **repo, title="Crash", body=body, labels=labels, due="2027-01-15"
    )
    issue = world.gitea.get("/repos/ada/shop/issues/1").json()
    assert issue["body"] == body
    assert len(issue["labels"]) == 2
    assert issue["due_date"].startswith("2027-01-15")
    assert body in await run("gitea get-issue", **repo, number=1)


async def test_count_find_close(run, world):
    everything = await run("gitea list-issues", **OPS)
    assert everything.count("Problem number") == 70
    assert len(everything) < 4000
    assert "all 70 items" in everything
    assert "all 7 items" in await run("gitea list-issues", **OPS, labels=["bug"])
    await run("gitea edit-issue", "invalid", **OPS, number=10, status="closed")
    await run("gitea edit-issue", "invalid", **OPS, number=10, state="done")
    await run("gitea edit-issue", **OPS, number=10, state="closed")
    assert world.gitea.get("/repos/ada/ops/issues/10").json()["state"] == "closed"


async def test_edit_through_a_pull_request(run, world):
    file = {**OPS, "path": "docs/run book.md"}
    read = await run("gitea read-file", **file)
    text = read.split('"""')[1].replace("weekly", "daily")
    await run("gitea create-branch", **OPS, name="daily")
    change = {"content": text, "sha": field("sha", read), "message": "Daily", "branch": "daily"}
    await run("gitea update-file", **file, **change)
    number = field("number", await run("gitea create-pull", **OPS, title="Daily", head="daily"))
    # Gitea checks a new request for conflicts in the background.
    services.wait_until(
        lambda: world.gitea.get(f"/repos/ada/ops/pulls/{number}").json()["mergeable"], "The check"
    )
    assert await run("gitea merge-pull", **OPS, number=number) == "Merged."
    merged = world.gitea.get("/repos/ada/ops/raw/docs/run book.md").text
    assert merged == "# Run book\n  Restart daily.\n"


async def test_list_the_root_and_read_a_large_file(run, relay, world):
    repo, content = {"owner": "ada", "repo": "data"}, b"a line\n" * 1_600_000
    await run("gitea create-repo", name="data")
    for name, data in {"big.txt": content, "empty.txt": b""}.items():
        file = {"content": base64.b64encode(data).decode()}
        world.gitea.post(f"/repos/ada/data/contents/{name}", json=file).raise_for_status()
    assert "big.txt" in await run("gitea read-file", **repo)
    assert "big.txt" in await run("gitea read-file", **repo, path="", ref="main")
    assert 'content: ""' in await run("gitea read-file", **repo, path="empty.txt")
    assert "Use download-file" in await run("gitea read-file", "failed", **repo, path="big.txt")
    kept = handle(await run("gitea download-file", **repo, path="big.txt"))
    assert (await relay.asset(kept)).data == content


async def test_a_pull_request_is_not_counted_as_an_issue(run):
    repo = {"owner": "ada", "repo": "mixed"}
    await run("gitea create-repo", name="mixed")
    await run("gitea create-issue", **repo, title="Crash")
    await run("gitea create-branch", **repo, name="fix")
    await run("gitea create-file", **repo, path="a", content="a", message="Fix", branch="fix")
    await run("gitea create-pull", **repo, title="Fix", head="fix")
    assert "This is the only item." in await run("gitea list-issues", **repo)


async def test_move_a_file_between_services(run, relay, world):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("noise", os.urandom(200_000))
    (world.files / "logs 1.zip").write_bytes(buffer.getvalue())
    kept = await run("jupyter download", path="logs 1.zip")
    assert len(kept) < 100
    attached = await run("gitea attach-file", **OPS, number=1, file=handle(kept))
    assert world.gitea.get("/repos/ada/ops/issues/1/assets").json()[0]["name"] == "logs 1.zip"
    again = handle(await run("gitea download-attachment", uuid=field("uuid", attached)))
    await run("jupyter save", path="copy.zip", content=again)
    copies = ((await relay.asset(again)).data, (world.files / "copy.zip").read_bytes())
    assert {hashlib.sha256(c).digest() for c in copies} == {
        hashlib.sha256(buffer.getvalue()).digest()
    }
    assert "copy.zip" in await run("jupyter list-files")


async def test_a_job_that_fails_later(run, relay, world):
    (world.files / "bad.csv").write_text("id,title\nnot valid!,Dune\n")
    bad = handle(await run("jupyter download", path="bad.csv"))
    assert "invalid_document_id" in await run(
        "meilisearch load-csv", "failed", index="books", file=bad
    )
    assert "succeeded" in await run(
        "meilisearch load-csv", index="books", file="id,title\n1,Dune\n"
    )
    found = await relay.execute("!meilisearch search index=books query=dune")
    assert found.status == "ok"
    assert "title: Dune" in found.text
    assert "index: books" in await run("meilisearch list-indexes")


async def test_metrics(run):
    assert "value: 0" in await run('prometheus query query=sum(up{job="billing", job!=""})')
    await run("prometheus query-range", query="up", start="now-10m", step="1s")
    assert "billing|down" in await run("prometheus targets")
    assert "parse error" in await run("prometheus query", "failed", query="up{")
    await asyncio.sleep(1)
    long = await run('prometheus query query={job="prometheus"}')
    assert len(long) <= 6000
    assert len(await run(re.search(r"Read on: !(.*)", long)[1])) > 1000


async def test_every_kind_of_metric_result(run):
    assert await run("prometheus query", query="1 + 1") == "value: 2"
    assert await run("prometheus query", query='"hello"') == "value: hello"
    assert await run("prometheus query", query="absent_metric") == "No series match."
    counted = await run("prometheus query", query='count_values("value", up{job="billing"})')
    assert 'labels.value: "0"' in counted
    assert "value: 1" in counted


async def test_a_store_that_is_down_is_not_taken_for_no_data(tmp_path, closed_port):
    store = f"http://127.0.0.1:{closed_port}/read"
    (tmp_path / "prometheus.yml").write_text(
        f"remote_read: [{{url: '{store}', read_recent: true}}]"
    )
    address = f"127.0.0.1:{free_port()}"
    command = [services.program("prometheus"), "--web.listen-address", address]
    settings = {"prometheus": {"url": f"http://{address}"}}
    with services.running(command, f"http://{address}/-/ready", tmp_path):
        async with Relay.load("prometheus", settings=settings) as relay:
            for name in ("query", "query-range"):
                result = await relay.execute(f"!prometheus {name} query=up")
                assert result.text.startswith("warnings:")
                assert store in result.text


@pytest.mark.parametrize(
    ("name", "path", "line", "word"),
    [
        ("gitea", "/swagger.v1.json", "!gitea issue-list-issues owner=ada repo=ops", "page=2"),
        ("jupyter", "/api/spec.yaml", "!jupyter get-status", "kernels"),
    ],
)
async def test_a_services_own_description_imports(world, name, path, line, word):
    url, token = world.urls[name], world.tokens[name]
    document = httpx.get(url + path, headers={"Authorization": f"token {token}"}).content
    imported = await Importer(Limits(), name=name).from_bytes(document, url + path, url + path)
    assert imported.skipped == []
    async with Relay.load(imported.manifest, secrets={name: {"token": token}}) as relay:
        result = await relay.execute(line)
    assert result.status == "ok", result.text
    assert word in result.text, result.text
