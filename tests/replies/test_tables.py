"""Results for people: tables and files."""

import json

import pytest
from aiohttp import web

from relay.documents.table import table_of
from relay.text import read_json
from tests.support import manifest
from tests.support.routes import say, settled


def test_cells_come_from_the_data():
    table = table_of(read_json('[{"a":"x|y","b":{"c":1.10}},{"a":null,"b.c":[1]}]'))
    assert table.columns == ("a", "b.c", "b.c")
    assert table.rows == (("x|y", "1.10", ""), ("", "", "[1]"))


@pytest.mark.parametrize("value", [[], [1, 2], [{}], {"a": 1}, [{"a": 1}, 2], "a|b\n1|2"])
def test_what_is_no_table(value):
    assert table_of(value) is None


@pytest.fixture
def outcome_of(connect, serve, tmp_path):
    async def outcome_of(reply, **command):
        async def handle(_):
            return reply

        file = tmp_path / "api.json"
        file.write_text(json.dumps(manifest(await serve(handle), **command)))
        client = await connect(plugins=[file])
        return client, (await settled(client, (await say(client, "!api go"))["path"]))[-1]

    return outcome_of


async def test_a_long_table_is_stored_in_part_and_served_whole(outcome_of):
    items = [{"id": id, "pin": "secret"} for id in range(300)]
    reply = web.json_response({"items": items})
    client, outcome = await outcome_of(reply, response={"hide": ["pin"]})
    assert len(outcome["table"]["rows"]) == 100
    whole = (await client.get(f"/assets/{outcome['table']['asset']}/table")).json()
    assert whole["rows"] == [[str(id)] for id in range(300)]


async def test_a_csv_reply_is_a_table(outcome_of):
    _, outcome = await outcome_of(web.Response(text="a,b\n007,x\n2,y\n", content_type="text/csv"))
    assert outcome["table"]["rows"] == [["007", "x"], ["2", "y"]]


@pytest.mark.parametrize(
    ("kind", "headers"),
    [("image/svg+xml", {}), ("text/html", {"Content-Disposition": "attachment; filename=a.html"})],
)
async def test_a_file_with_a_script_is_only_a_download(outcome_of, kind, headers):
    text = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    client, outcome = await outcome_of(web.Response(text=text, content_type=kind, headers=headers))
    file = await client.get(f"/assets/{outcome['assets'][0]['id']}")
    assert file.text == text
    assert file.headers["content-type"] == "application/octet-stream"
    assert file.headers["content-disposition"].startswith("attachment")
    assert "sandbox" in file.headers["content-security-policy"]
