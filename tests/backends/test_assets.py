"""Assets: what is too long or too binary for a model, kept behind a handle."""

import json
import re

import pytest

from relay import Caller, Limits, RelayError
from tests.support import FIXTURES, manifest, sent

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
    assert body["title"] == "3"
    assert body["stars"] == 3
    assert body["tags"] == ["a", "b"]
    assert body["meta"]["id"] == 3
    for wrong, words in [
        (f"{asset.handle}#/rows/9/id", "at most 5"),
        (f"{row}/nope", "among id"),
        ("asset://x", "expired"),
    ]:
        result = await relay.execute(f"!notes add title=a stars={wrong}")
        assert result.status == "invalid"
        assert words in result.text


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
