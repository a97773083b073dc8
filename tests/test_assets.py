"""Assets, files, and other values that the relay works out for a model."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from relay import Asset, Caller, Limits, RelayError
from relay.assets import MemoryAssets
from relay.store.assets import StoredAssets
from relay.store.db.database import Database
from tests.support import FIXTURES, cli, manifest, sent

NOTES = FIXTURES / "notes.json"
PNG = b"\x89PNG\0\r\n\xff"


async def test_the_rest_of_a_cut_reply_is_readable_without_another_request(relay, api):
    whole = "".join(f"line {n} of filler text\n" for n in range(900)) + "The answer is 42."
    api["all"].respond(text=whole)
    first = await relay.execute("!notes get 1")
    line, parts = "!notes get 1", [first.text]
    while line := parts[-1].partition("Read on: ")[2].partition("\n")[0]:
        parts.append((await relay.execute(line)).text)
    assert max(map(len, parts)) <= 6000
    assert "\n".join(part.partition("\n[Cut at")[0] for part in parts) == whole

    [asset] = first.assets
    found = await relay.execute(f"!assets search id={asset.handle} query=what ANSWER")
    assert found.text.endswith(": The answer is 42.")
    assert len(sent(api)) == 1
    stranger = await relay.execute(f"!assets read {asset.id}", caller=Caller(user="bo"))
    assert stranger.status == "invalid"


async def test_data_moves_between_calls_without_the_model(load, api):
    rows = [
        {"id": n, "text": f"row {n} " * 9, "tags": ["a", "b"], "pin": "hidden"} for n in range(99)
    ]
    api["all"].respond(json={"rows": rows})
    relay = load(NOTES, manifest(response={"hide": ["pin"]}))
    [asset] = (await relay.execute("!api go")).assets
    assert b"hidden" not in asset.data
    selected = await relay.execute(f"!assets select id={asset.id} path=length(rows[?id > `90`])")
    assert selected.text == "8"

    row = f"{asset.handle}#/rows/3"
    line = f"!notes add title={row}/id stars={row}/id tags={row}/tags meta={row}"
    body = json.loads((await relay.execute(line)).request.body)
    assert (body["title"], body["stars"], body["tags"], body["meta"]["id"]) == (
        "3",
        3,
        ["a", "b"],
        3,
    )
    for wrong, words in [
        (f"{asset.handle}#/rows/9/id", "at most 5"),
        (f"{row}/nope", "among id"),
        ("asset://x", "expired"),
    ]:
        result = await relay.execute(f"!notes add title=a stars={wrong}")
        assert (result.status, words in result.text) == ("invalid", True)


async def test_a_binary_reply_is_a_handle_that_can_be_uploaded(load, api):
    disposition = {"content-disposition": 'attachment; filename="../a b.png"'}
    api["all"].respond(content=PNG, content_type="image/png", headers=disposition)
    upload = manifest(
        plugin={"name": "up"}, method="POST", body="multipart", args=[{"name": "f", "type": "file"}]
    )
    relay = load(manifest(), upload, NOTES)
    text = (await relay.execute("!api go")).text
    assert re.fullmatch(r"asset://\w{8} \(a b.png, image/png, 8 bytes\)", text)

    result = await relay.execute(f"!up go f={text.split()[0]}", approve=True)
    assert b'filename="a b.png"\r\nContent-Type: image/png\r\n\r\n' + PNG in sent(api)[1].content
    assert 'filename="a b.png"' in str(result.request)
    assert "8 bytes" not in (await relay.execute("!notes add title=x")).text
    assert "binary" in (await relay.execute(f"!notes add title={text.split()[0]}")).text


@pytest.mark.parametrize(
    "value", ["/etc/passwd", "~/.ssh/id", "notes.txt", "file:///etc", '"C:\\\\a"']
)
async def test_a_model_cannot_name_a_local_file(load, value):
    relay = load(manifest(method="POST", body="text/csv", args=[{"name": "f", "type": "file"}]))
    result = await relay.execute(f"!api go f={value}", approve=True)
    assert (result.status, "attach" in result.text) == ("invalid", True)


async def test_base64_is_applied_by_the_relay(load):
    args = [
        {"name": "text", "encoding": "base64", "max": 4},
        {"name": "f", "type": "file", "encoding": "base64"},
    ]
    relay = load(manifest(method="POST", args=args))
    asset = await relay.attach(PNG, "a.png")
    result = await relay.execute(f"!api go text=Café f={asset.handle}")
    assert json.loads(result.request.body) == {"text": "Q2Fmw6k=", "f": "iVBORwANCv8="}


@pytest.mark.parametrize(
    ("fields", "written", "sent_value"),
    [
        ({"format": "date-time"}, "2027-01-15", "2027-01-15T00:00:00+01:00"),
        ({"format": "date-time"}, "2027-07-15 09:30", "2027-07-15T09:30:00+02:00"),
        ({"format": "date-time"}, "now-1h10m", "2026-12-25T10:50:00+01:00"),
        ({"format": "date-time"}, "2027-01-15T01:02:03.5Z", "2027-01-15T01:02:03.5Z"),
        ({"format": "date"}, "tomorrow", "2026-12-26"),
        ({"format": "unix-time", "type": "integer"}, "2027-01-15T00:00Z", 1799971200),
        ({"format": "date-time"}, "01/02/2027", None),
        ({"format": "date-time"}, "now-999999999w", None),
    ],
)
async def test_times(load, fields, written, sent_value):
    relay = load(manifest(method="POST", args=[{"name": "at", **fields}]))
    caller = Caller(now=datetime(2026, 12, 25, 12, tzinfo=ZoneInfo("Europe/Paris")))
    request = (await relay.execute(f"!api go at={written}", caller=caller)).request
    assert (request and json.loads(request.body)["at"]) == sent_value


@pytest.fixture(params=["memory", "database"])
def store(request, tmp_path):
    database = Database(tmp_path / "relay.db")
    yield MemoryAssets() if request.param == "memory" else StoredAssets(database)
    database.close()


async def test_each_user_has_a_bounded_store(store):
    assets = [Asset(name=str(n), content_type="a/b", data=bytes(40)) for n in range(3)]
    await store.put("bo", assets[0], 100)
    for asset in (*assets, assets[2]):
        await store.put("ann", asset, 100)
    assert [await store.get("ann", asset.id) for asset in assets] == [None, *assets[1:]]
    assert [await store.get("bo", asset.id) for asset in assets] == [assets[0], None, None]


async def test_asset_limits_are_named(load, api):
    api["all"].respond(text="x" * 9000)
    relay = load(NOTES, limits=Limits(asset_bytes=5000))
    assert "asset_bytes" in (await relay.execute("!notes get 1")).text
    with pytest.raises(RelayError, match="larger than"):
        await relay.attach(bytes(6000), "big")
    handle = (await relay.attach(b"x" * 2000, "a")).handle
    assert (
        "asset_bytes" in (await relay.execute(f"!notes add title=a tags={f'{handle},' * 3}")).text
    )


async def test_assets_outlive_a_command(tmp_path):
    (tmp_path / "a.txt").write_text("Buy tea")
    added = await cli("call", "-y", "--attach", "a.txt", "!tasks add-task name=asset://a.txt")
    assert "Task 1: Buy tea" in added.out
    attached = await cli("chat", "--attach", "a.txt", "!assets read asset://a.txt")
    handle = re.search(r"asset://\w+", attached.err)[0]
    assert (await cli("save", handle, "-o", "b.txt")).code == 0
    assert (tmp_path / "b.txt").read_text() == attached.out.strip() == "Buy tea"
    assert (await cli("save", handle)).code == 1
