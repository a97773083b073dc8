"""A secret that an API echoes is found nowhere afterwards."""

import base64
import html
import json
import logging
import quopri
import re
from urllib.parse import quote, quote_plus

import pytest
from aiohttp import web
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from relay.testing import ScriptedModel
from tests.support import manifest
from tests.support.routes import say

SECRETS = ["sk+Live/AB==", 'p&ss "w<rd>\\ä😀 0x7', "ghp_Zq81LmNvT4"]
SPELLINGS = [
    str,
    lambda text: quote(text, safe=""),
    lambda text: re.sub("%..", lambda escape: escape[0].lower(), quote(text)),
    quote_plus,
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    lambda text: "".join(f"\\u{unit}" for unit in text.encode("utf-16-be").hex(" ", 2).split()),
    html.escape,
    lambda text: html.escape(html.escape(text)),
    lambda text: html.escape(text).replace("+", "&plus;").replace("/", "&sol;"),
    lambda text: "".join(f"&#{ord(char)};" for char in text),
    lambda text: quopri.encodestring(text.encode()).decode(),
    lambda text: text.rstrip("="),
    lambda text: f"{text[:4]}=\r\n{text[4:]}",
    lambda text: text.encode().hex(),
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: base64.urlsafe_b64encode(f"key={text}&".encode()).decode(),
]
LONG = "filler " * 1500


def typed(kind, body, status=200, **headers):
    data = body if isinstance(body, bytes) else body.encode()
    return web.Response(body=data, status=status, headers={"Content-Type": kind, **headers})


def in_header(text):
    return text if text.isascii() and text.isprintable() else quote(text)


def named(name):
    return {"Content-Disposition": f"attachment; filename*={name}"}


def as_file(text):
    content = base64.encodebytes(text).decode()
    return typed("application/json", json.dumps({"encoding": "base64", "content": content}))


REPLIES = [
    lambda s: typed("text/plain", f"{s} {LONG} {s}"),
    lambda s: typed("text/plain; charset=utf-16", f"{LONG} {s}".encode("utf-16")),
    lambda s: typed("text/csv", f"key,note\n{s},{LONG}"),
    lambda s: typed("text/html", f"<html><body><p>{LONG}</p><!-- {s} --></body></html>"),
    lambda s: typed("application/xml", f"<a><b>{LONG}</b>{s}</a>"),
    lambda s: typed("application/json", json.dumps({s: [s, LONG]})),
    lambda s: typed("application/json", f'{{"broken": {LONG} {s}'),
    lambda s: typed("application/x-ndjson", f"{json.dumps([s])}\n{json.dumps([LONG])}"),
    lambda s: typed("application/pdf", b"\0\xff" + s.encode()),
    lambda s: typed("text/plain", f"Bad key {s} {LONG}", 401),
    lambda s: as_file(f"{LONG} {s}".encode()),
    lambda s: as_file(b"\0\xff" + s.encode()),
    lambda s: typed("text/plain", "", 201, Location=f"/x?k={in_header(s)}", Echo=in_header(s)),
    lambda s: typed("application/json", "[1]", Link=f'</go?after={quote(s)}>; rel="next"'),
    lambda s: typed("image/png", b"\0", **named(f"UTF-8''{quote(s, safe='')}")),
]


@pytest.fixture
async def world(serve, connect, monkeypatch, caplog, tmp_path):
    replies = []

    async def handle(_):
        return replies.pop()

    url, plugins = await serve(handle), []
    for number, secret in enumerate(SECRETS):
        auth = {"type": "apiKey", "in": "query", "name": "key"}
        plugins.append(tmp_path / f"api{number}.json")
        plugins[-1].write_text(
            json.dumps(manifest(url, plugin={"name": f"api{number}", "auth": auth}))
        )
        monkeypatch.setenv(f"RELAY_API{number}__TOKEN", secret)
    caplog.set_level(logging.DEBUG, "relay")
    return await connect(model=ScriptedModel(), plugins=plugins), replies


# Not shrunk: the database keeps the first leak, so every later example would fail too.
@settings(max_examples=100, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(st.integers(0, len(SECRETS) - 1), st.sampled_from(SPELLINGS), st.sampled_from(REPLIES))
async def test_an_echoed_secret_is_in_no_database_log_or_route(
    world, home, caplog, number, spell, make_reply
):
    client, replies = world
    spelled = spell(SECRETS[number])
    replies.append(make_reply(spelled))
    turn = await say(client, f"!api{number} go")
    assert not replies

    paths = [turn["path"], f"{turn['path']}/export", "/conversations", "/plugins", "/approvals"]
    seen = [(await client.get(path)).content for path in paths]
    for key in set(re.findall(rb"asset://(\w{8})|\bid=(\w{8})", seen[0])):
        asset = await client.get(f"/assets/{b''.join(key).decode()}")
        assert asset.status_code == 200
        seen += [asset.content, str(asset.headers.multi_items()).encode()]
    seen += [
        caplog.text.encode(),
        *(file.read_bytes() for file in home.glob("relay.db*") if file.is_file()),
    ]

    # Each end counts alone, since half a secret is a leak too.
    forms = [spelled, json.dumps(spelled)[1:-1], SECRETS[number]]
    pieces = [piece for form in forms for piece in (form[:9], form[-9:], form[4:13])]
    for piece in pieces:
        for data in seen:
            assert piece.encode() not in data
            assert piece.encode("utf-16-le") not in data
