"""The plugins that ship with the relay."""

import json
import re

import httpx
import pytest

from tests.support import ROOT, reply, sent
from tests.support.commands import succeed


@pytest.mark.parametrize("path", sorted(ROOT.glob("manifests/*.json")), ids=lambda path: path.stem)
async def test_bundled_plugins_pass_their_examples(path):
    summary = (await succeed("test", path.stem)).out.splitlines()[-1]
    passed, failed, skipped = map(int, re.findall(r"\d+", summary))
    commands = json.loads(path.read_text("utf-8"))["commands"]
    assert passed >= sum(not command.get("hidden") for command in commands)
    assert failed == 0
    assert skipped == 0


async def test_web_reaches_only_public_or_allowed_addresses(load, api):
    """The transport is a mock, so nothing here connects."""
    line = "!web read url=http://localhost:81/"
    assert "--allow-host localhost:81" in (await load("web").execute(line, approve=True)).text
    assert (
        await load("web").execute("!web read url=file:///etc", approve=True)
    ).status == "invalid"
    assert sent(api) == []
    assert (await load("web", allow_hosts=["localhost"]).execute(line, approve=True)).text == "ok"


SHOP = "owner=ada repo=shop"


@pytest.mark.parametrize(
    "body", [b"a line\n" * 200_000, b"\x89PNG\0\xff" * 200_000], ids=["text", "binary"]
)
async def test_github_points_from_a_large_file_to_its_download(load, api, body):
    raw = "application/vnd.github.raw+json"

    def contents(request):
        if request.headers["Accept"] == raw:
            return httpx.Response(200, content=body, headers={"Content-Type": raw})
        file = {"type": "file", "path": "big", "sha": "3d21", "size": len(body)}
        return reply({**file, "encoding": "none", "content": ""})

    api["all"].mock(side_effect=contents)
    relay = load("github")
    read = await relay.execute(f"!github read-file {SHOP} path=big")
    assert read.status == "failed"
    assert f"({len(body)} bytes, sha 3d21). Use download-file." in read.text
    download = await relay.execute(f"!github download-file {SHOP} path=big")
    assert download.assets[0].data == body
    assert "\ufffd" not in download.text


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        ({"type": "file", "size": 0, "encoding": "base64", "content": ""}, 'content: ""'),
        ({"type": "symlink", "size": 4, "target": "../b"}, "target: ../b"),
        ({"type": "submodule", "size": 0, "submodule_git_url": "../b.git"}, "target: ../b.git"),
    ],
)
async def test_github_reads_an_entry_that_rightly_has_no_content(load, api, entry, line):
    api["all"].respond(json={"path": "a", "sha": "3d21", **entry})
    result = await load("github").execute(f"!github read-file {SHOP} path=a")
    assert result.status == "ok"
    assert result.text.endswith(line)


@pytest.mark.parametrize("path", ["", 'path=""'])
async def test_github_lists_the_root(load, api, path):
    api["all"].respond(json=[{"path": "docs", "type": "dir"}, {"path": "a.md", "type": "file"}])
    result = await load("github").execute(f"!github read-file {SHOP} {path}")
    assert result.text == "path|type\ndocs|dir\na.md|file"
    assert sent(api)[0].url.path == "/repos/ada/shop/contents/"


async def test_github_counts_no_pull_request_as_an_issue(load, api):
    issues = [{"number": n, "title": f"Bug {n}", "state": "open", "labels": []} for n in (1, 2)]
    pull = {**issues[0], "title": "A fix", "pull_request": {"merged_at": None}}
    following = '<https://api.github.com/repos/ada/shop/issues?page=2>; rel="next"'
    api["all"].mock(side_effect=[reply([pull], link=following), reply([*issues, pull])])
    result = await load("github").execute(f"!github list-issues {SHOP}")
    assert "A fix" not in result.text
    assert "These are 2 items. There are no more pages." in result.text


HISTOGRAM = {"count": "5", "sum": "2.5", "buckets": [[3, "-0.1", "0.1", "1"], [0, "0.5", "1", "4"]]}


@pytest.mark.parametrize(
    ("command", "kind", "series"),
    [
        ("query", "vector", {"histogram": [60, HISTOGRAM]}),
        ("query-range", "matrix", {"histograms": [[60, HISTOGRAM]]}),
        ("query-range", "matrix", {"histograms": [[60, HISTOGRAM]], "values": [[0, "7"]]}),
    ],
)
async def test_prometheus_shows_a_native_histogram(load, api, command, kind, series):
    api["all"].respond(json={"data": {"resultType": kind, "result": [{"metric": {}, **series}]}})
    text = (await load("prometheus").execute(f"!prometheus {command} query=a")).text
    assert "sum: 2.5" in text
    assert '"[-0.1, 0.1]"|1' in text
    assert '"(0.5, 1]"|4' in text
    assert ("values: [7]" in text) == ("values" in series)
    assert "null" not in text


async def test_prometheus_shows_samples_as_written(load, api):
    series = {"metric": {}, "values": list(enumerate(["0", "0.00005", "NaN", "+Inf"]))}
    api["all"].respond(json={"data": {"resultType": "matrix", "result": [series]}})
    result = await load("prometheus").execute("!prometheus query-range query=a")
    assert "values: [0,0.00005,NaN,+Inf]" in result.text


@pytest.mark.parametrize("field", ["warnings", "infos"])
@pytest.mark.parametrize(
    ("line", "data"),
    [
        ("query query=a", {"resultType": "vector", "result": []}),
        ("query-range query=a", {"resultType": "matrix", "result": []}),
        ("metric-names", []),
    ],
)
async def test_prometheus_shows_a_warning_even_with_no_data(load, api, field, line, data):
    api["all"].respond(json={"status": "success", "data": data, field: ["A store is down"]})
    result = await load("prometheus").execute(f"!prometheus {line}")
    assert result.text == f'{field}: ["A store is down"]\nresult: []'


async def test_wikipedia_is_told_the_operators_contact(load, api):
    relay = load("wikipedia", environ={"RELAY_WIKIPEDIA__CONTACT": "ops@example.com"})
    await relay.execute("!wikipedia read title=Tea")
    agent = sent(api)[0].headers["User-Agent"]
    assert re.fullmatch(r"\w+Bot/[\d.]+ \(ops@example\.com\) bang-relay/[\d.]+", agent)


async def test_a_refusal_by_wikipedia_names_the_setting(load, api):
    api["all"].respond(403, text="Please set a user-agent")
    result = await load("wikipedia").execute("!wikipedia read title=Tea")
    assert "(no contact given)" in sent(api)[0].headers["User-Agent"]
    assert "RELAY_WIKIPEDIA__CONTACT" in result.text


async def test_weather_names_the_place_that_it_took_and_the_others(load, api):
    places = [
        {"name": "Paris", "country": "France", "latitude": 48.85, "longitude": 2.35},
        {"name": "Paris", "admin1": "Texas", "latitude": 33.66, "longitude": -95.56},
    ]
    api["all"].mock(side_effect=[reply({"results": places}), reply({"current": {"time": "t"}})])
    result = await load("weather").execute("!weather in-town name=Paris")
    assert sent(api)[1].url.params["latitude"] == "48.85"
    assert "Paris, France" in result.text
    assert "Texas" in result.text


async def test_weather_says_that_it_found_no_place(load, api):
    api["all"].respond(json={"generationtime_ms": 0.5})
    result = await load("weather").execute("!weather in-town name=Nowhere")
    assert result.text.endswith("`places` came back empty.")


async def test_a_folder_is_not_replaced_by_a_file(load, api):
    api["all"].respond(json=[{"path": "docs/a.md", "type": "file"}])
    line = f"!github replace-file {SHOP} path=docs content=x message=x"
    result = await load("github").execute(line, approve=True)
    assert result.text.endswith("That path is not a file.")
    assert len(sent(api)) == 1
