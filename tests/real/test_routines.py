"""A routine between a real Alertmanager, a real Gitea and a real ntfy."""

import json
import re

import httpx
import pytest

from relay import Call, Relay
from tests.support import chat_server, services
from tests.support.routes import client_of
from tests.support.routines import ended_runs, make

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("routines")]


@pytest.fixture(scope="module")
def ntfy(tmp_path_factory):
    with services.ntfy(tmp_path_factory.mktemp("ntfy")) as found:
        yield found


def environ_of(ntfy):
    return dict(zip(("RELAY_NTFY__URL", "RELAY_NTFY__TOKEN"), ntfy, strict=True))


def published(ntfy, topic):
    url, token = ntfy
    reply = httpx.get(f"{url}/{topic}/json?poll=1", headers={"Authorization": f"Bearer {token}"})
    return [json.loads(line) for line in reply.iter_lines()]


async def test_an_alert_opens_one_issue_and_its_answer_is_pushed(ntfy, launch, serve, tmp_path):
    async def model(request):
        """It takes the title from the alert, and the issue's number from Gitea's reply."""
        asked = (await request.json())["messages"][-1]["content"] if request.can_read_body else ""
        if alert := re.search(r'"summary": ?"(.*?)"', asked):
            reply = f'!gitea create-issue owner=ada repo=ops title="{alert[1]}"'
        else:
            reply = "Opened issue " + "".join(re.findall(r"number: (\d+)", asked))
        return await chat_server(reply)(request)

    with services.gitea() as (url, token):
        gitea = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"})
        gitea.post("/user/repos", json={"name": "ops"}).raise_for_status()
        options = "-p", "gitea", "-p", "ntfy", "--model", "m", "--base-url", await serve(model)
        environ = {"RELAY_GITEA__URL": url, "RELAY_GITEA__TOKEN": token, **environ_of(ntfy)}
        client = client_of(await launch(*options, **environ))
        routine = await make(
            client,
            name="Alerts",
            prompt="Open an issue in ada/ops for this alert.",
            webhook=True,
            allow=["gitea create-issue owner=ada repo=ops"],
            notify='ntfy publish topic=alerts title="Störung"',
        )
        with services.alertmanager(tmp_path, routine["webhook_url"]) as alertmanager:
            alert = {"labels": {"alertname": "Disk"}, "annotations": {"summary": "db1 is full"}}
            for _ in range(3):  # As Prometheus does while an alert fires.
                httpx.post(f"{alertmanager}/api/v2/alerts", json=[alert]).raise_for_status()
            [run] = await ended_runs(client, routine)
        issues = gitea.get("/repos/ada/ops/issues").json()
    assert run["status"] == "done", run["problem"]
    assert [issue["title"] for issue in issues] == ["db1 is full"]
    [pushed] = published(ntfy, "alerts")
    assert pushed["message"] == "Opened issue 1"
    assert pushed["title"] == "Störung"


async def test_a_long_answer_in_any_script_fits(ntfy, connect):
    settings, secrets = {"ntfy": {"url": ntfy[0]}}, {"ntfy": {"token": ntfy[1]}}
    client = await connect("磁盘已满\n" * 900, plugins=["ntfy"], settings=settings, secrets=secrets)
    routine = await make(client, name="A", prompt="Go", webhook=True, notify="ntfy publish topic=a")
    await client.post(f"/routines/{routine['id']}/run")
    assert (await ended_runs(client, routine))[0]["problem"] is None
    assert published(ntfy, "a")[0]["message"].startswith("磁盘已满\n" * 200)


async def test_only_a_protected_topic_needs_the_token(ntfy):
    sent = {"message": 'Диск "полон"\n✓ 🎉', "title": "磁盘 عاجل", "priority": 5}
    async with Relay.load("ntfy", environ={"RELAY_NTFY__URL": ntfy[0]}) as relay:
        await relay.execute(Call("ntfy", "publish", sent | {"topic": "open"}), approve=True)
        refused = await relay.execute(Call("ntfy", "publish", sent | {"topic": "x"}), approve=True)
    assert published(ntfy, "open")[0].items() >= sent.items()
    assert "forbidden" in refused.text
