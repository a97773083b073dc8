"""Steps, many items and whole lists on a real Gitea, with the bundled manifest alone."""

import re
import signal
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from aiohttp import web

from relay import Relay
from tests.support import chat_server, routes, services
from tests.support.backlog import ISSUES, REPO, STALE, backlog

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("bulk")]
MOST_TOKENS = 1500


def tokens(text):
    from benchmarks.counting import count  # Late, as it downloads the tokenizer.

    return count(text)


@pytest.fixture(scope="module")
def gitea():
    with services.gitea() as (url, token):
        shop = backlog(url, token)
        with closing(shop.api):
            yield SimpleNamespace(url=url, token=token, shop=shop)


@pytest.fixture
async def relay(gitea):
    environ = {"RELAY_GITEA__URL": gitea.url, "RELAY_GITEA__TOKEN": gitea.token}
    async with Relay.load("gitea", environ=environ) as relay:
        yield relay


def labels_of(gitea, number):
    return {label["name"] for label in gitea.shop.api.get(f"/issues/{number}/labels").json()}


async def test_a_label_is_added_by_its_name(relay, gitea):
    before = labels_of(gitea, 100)
    result = await relay.execute(f"!gitea add-label {REPO} number=100 label=urgent", approve=True)
    assert result.status == "ok"
    assert labels_of(gitea, 100) == before | {"urgent"}
    assert tokens(result.text) < MOST_TOKENS
    gitea.shop.labels["urgent"] += 1


async def test_an_unknown_label_is_answered_with_the_choices(relay, gitea):
    before = labels_of(gitea, 101)
    result = await relay.execute(f"!gitea add-label {REPO} number=101 label=urgnt", approve=True)
    assert result.status == "invalid"
    assert "urgent" in result.text
    assert labels_of(gitea, 101) == before


async def test_500_issues_are_counted_by_label(relay, gitea):
    call = f"gitea list-issues {REPO} state=all"
    result = await relay.execute(f'!commands all call="{call}" path="count_by(@, &labels)"')
    counts = {name: int(count) for name, count in re.findall(r"(?m)^(\w+): (\d+)$", result.text)}
    assert counts == gitea.shop.labels
    assert f"The list of {ISSUES} " in result.text
    assert tokens(result.text) < MOST_TOKENS


async def test_stale_issues_are_closed_once_each_across_a_kill(gitea, launch, serve):
    patches, killed_at = Counter(), STALE // 2

    async def model(request):
        last = (await request.json())["messages"][-1]["content"] if request.can_read_body else ""
        if f"of {STALE} done" in last:
            reply = "Closed."
        elif kept := re.search(r"asset://\w+", last):
            call, path = f"gitea edit-issue {REPO} state=closed", "[].{number: number}"
            reply = f'!commands each call="{call}" items={kept[0]} path="{path}"'
        else:
            reply = f"!gitea list-issues {REPO} updated-before={gitea.shop.cutoff}"
        return await chat_server(reply)(request)

    async def counting_proxy(request):
        """Gitea keeps no trace of closing an issue that is closed already."""
        headers = {
            k: v for k, v in request.headers.items() if k in ("Authorization", "Content-Type")
        }
        async with httpx.AsyncClient(base_url=gitea.url, headers=headers, timeout=60) as client:
            reply = await client.request(
                request.method, request.raw_path, content=await request.read()
            )
        if request.method == "PATCH":
            patches[int(request.path.rpartition("/")[2])] += 1
            if patches.total() == killed_at:
                server.kill()
                await server.wait()
        return web.json_response(body=reply.content, status=reply.status_code)

    options = "-p", "gitea", "--model", "m", "--base-url", await serve(model)
    environ = {"RELAY_GITEA__URL": await serve(counting_proxy), "RELAY_GITEA__TOKEN": gitea.token}
    server = await launch(*options, **environ)
    async with routes.client_of(server) as client:
        turn = await routes.say(client, "Close the stale issues of ada/shop")
        assert len(turn["approval"]["rows"]) == STALE
        assert gitea.shop.closed() == []
        with pytest.raises(httpx.TransportError):
            await client.post(f"/approvals/{turn['approval']['id']}", json={"approve": True})
        assert await server.wait() == -signal.SIGKILL
        assert len(gitea.shop.closed()) == killed_at

        await launch(*options, **environ)
        messages = await routes.settled(client, turn["path"])

    assert patches == Counter(range(1, STALE + 1))
    assert gitea.shop.closed() == list(range(1, STALE + 1))
    assert [message["kind"] for message in messages].count("approval") == 1
    listed, closed = (message["text"] for message in messages if message["kind"] == "outcome")
    assert closed.startswith(f"{STALE - 1} of {STALE} done, 1 in doubt.")
    assert tokens(listed + closed) < MOST_TOKENS
    assert messages[-1]["text"] == "Closed."


async def test_a_file_is_replaced_without_its_sha(relay, gitea):
    file = "owner=ada repo=notes path=README.md"
    await relay.execute("!gitea create-repo name=notes", approve=True)
    result = await relay.execute(
        f'!gitea replace-file {file} content="Café" message=M', approve=True
    )
    assert result.status == "ok"
    assert gitea.shop.api.get(f"{gitea.url}/api/v1/repos/ada/notes/raw/README.md").text == "Café"


async def test_an_attachment_is_fetched_by_its_name(relay, gitea):
    for name in ("a.zip", "b.zip"):
        gitea.shop.api.post("/issues/200/assets", files={"attachment": (name, name.encode())})
    result = await relay.execute(f"!gitea get-attachment {REPO} number=200 name=b.zip")
    assert result.assets[0].data == b"b.zip"
