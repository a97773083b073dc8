"""The bytes that a call sends."""

import json
from email import message_from_bytes

import pytest

from tests.support import manifest, sent


@pytest.fixture
def send(load, api):
    async def send(arguments, *args, options=None, **command):
        relay = load(manifest(args=list(args), **command), **(options or {}))
        result = await relay.execute(f"!api go {arguments}", approve=True)
        assert result.status == "ok", result.text
        return sent(api)[-1]

    return send


LIST, OBJECT = '["a,b","c"]', '{"gte":5,"lt":9}'


@pytest.mark.parametrize(
    ("fields", "value", "query"),
    [
        ({"type": "boolean"}, "False", "v=false"),
        ({"type": "array", "wire": "match[]"}, LIST, "match%5B%5D=a%2Cb&match%5B%5D=c"),
        ({"type": "array", "explode": False}, LIST, "v=a%2Cb,c"),
        ({"type": "array", "style": "pipeDelimited"}, "[1,2]", "v=1%7C2"),
        ({"type": "array", "style": "spaceDelimited"}, "[1,2]", "v=1%202"),
        ({"type": "object"}, OBJECT, "gte=5&lt=9"),
        ({"type": "object", "explode": False}, OBJECT, "v=gte,5,lt,9"),
        ({"type": "object", "style": "deepObject"}, OBJECT, "v%5Bgte%5D=5&v%5Blt%5D=9"),
    ],
)
async def test_query_styles(send, fields, value, query):
    assert (await send(f"v={value}", {"name": "v", **fields})).url.query.decode() == query


@pytest.mark.parametrize(
    ("fields", "value", "path"),
    [
        ({}, '"a b/%2e#"', "/a%20b%2F%252e%23"),
        ({"slashes": True}, "docs/run book.md", "/docs/run%20book.md"),
        ({"type": "array"}, "[1,2]", "/1,2"),
        ({"type": "array", "style": "label", "explode": True}, "[1,2]", "/.1.2"),
        ({"type": "array", "style": "matrix", "explode": True}, "[1,2]", "/;v=1;v=2"),
        ({"type": "object", "style": "matrix"}, OBJECT, "/;v=gte,5,lt,9"),
    ],
)
async def test_path_styles(send, fields, value, path):
    request = await send(f"v={value}", {"name": "v", **fields}, endpoint="/{v}")
    assert request.url.raw_path.decode() == path


@pytest.mark.parametrize(
    "arguments",
    ["p=..", "p=../admin", "p=a/../b", "p=/etc", "p=a//b", r'p="..\\a"', r'p=a h="x\r\nEvil: 1"'],
)
async def test_a_value_cannot_change_the_endpoint_or_headers(load, api, arguments):
    args = [{"name": "p", "slashes": True}, {"name": "h", "in": "header"}]
    result = await load(manifest(endpoint="/f/{p}", args=args)).execute(f"!api go {arguments}")
    assert result.status == "invalid"
    assert sent(api) == []


async def test_each_argument_goes_to_its_own_place(send):
    request = await send(
        'id=1 new-id=2 q=x trace=é session="a;b" who=Ann',
        {"name": "id"},
        {"name": "new-id", "type": "integer", "wire": "id", "in": "body"},
        {"name": "q", "in": "query"},
        {"name": "trace", "in": "header", "wire": "X-Trace"},
        {"name": "session", "in": "cookie"},
        {"name": "who", "wire": "/authors/0/name"},
        {"name": "query", "const": "{ me }"},
        method="patch",
        endpoint="/items/{id}?fixed=1#variant",
        body="application/merge-patch+json",
    )
    assert request.method == "PATCH"
    assert str(request.url) == "https://api.example/items/1?fixed=1&q=x"
    assert request.headers["x-trace"] == "é"
    assert request.headers["cookie"] == "session=a%3Bb"
    assert request.headers["content-type"] == "application/merge-patch+json"
    assert json.loads(request.content) == {"id": 2, "authors": [{"name": "Ann"}], "query": "{ me }"}


@pytest.mark.parametrize(
    ("body", "fields", "arguments", "content_type", "content"),
    [
        ("json", {}, "", "application/json", b"{}"),
        (
            "json",
            {"schema": {"type": ["string", "null"]}},
            "v=null",
            "application/json",
            b'{"v":null}',
        ),
        ("json", {"type": "array", "wire": ""}, "v=[1]", "application/json", b"[1]"),
        ("form", {}, "v=a&b c", "application/x-www-form-urlencoded", b"v=a%26b%20c"),
        ("text/csv", {}, 'v="é,b\\n1,2"', "text/csv", "é,b\n1,2".encode()),
    ],
)
async def test_body_kinds(send, body, fields, arguments, content_type, content):
    request = await send(arguments, {"name": "v", **fields}, method="POST", body=body)
    assert request.headers["content-type"] == content_type
    assert request.content == content


async def test_multipart(send):
    args = {"name": "tags", "type": "array"}, {"name": "meta", "type": "object"}
    request = await send("tags=a,b meta={x: 1}", *args, method="POST", body="multipart")
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + request.content).get_payload()
    found = [(p.get_param("name", header="content-disposition"), p.get_payload()) for p in parts]
    assert found == [("tags", "a"), ("tags", "b"), ("meta", '{"x":1}')]


ENVIRON = {"RELAY_API__TOKEN": "s3cret\n", "RELAY_API__USERNAME": "me", "RELAY_API__PASSWORD": "pw"}


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer"}, "authorization", "Bearer s3cret"),
        ({"type": "basic"}, "authorization", "Basic bWU6cHc="),
        ({"type": "apiKey", "prefix": "token"}, "authorization", "token s3cret"),
        ({"type": "apiKey", "name": "X-Key"}, "x-key", "s3cret"),
        ({"type": "apiKey", "in": "cookie", "name": "k"}, "cookie", "k=s3cret"),
        ({"type": "apiKey", "in": "query", "name": "k"}, None, "k=s3cret"),
    ],
)
async def test_credentials_are_sent_but_never_shown(load, api, auth, header, value):
    result = await load(manifest(plugin={"auth": auth}), environ=ENVIRON).execute("!api go")
    [request] = sent(api)
    assert (request.headers[header] if header else request.url.query.decode()) == value
    assert "***" in str(result.request)
    assert value not in repr(result)


async def test_another_origin_gets_no_secret(send):
    options = {"plugin": {"auth": {"type": "bearer"}}, "options": {"environ": ENVIRON}}
    assert "authorization" not in (await send("", apiURL="https://geo.example", **options)).headers
    assert "authorization" in (await send("", apiURL="https://api.example/raw", **options)).headers


async def test_settings_fill_the_address_and_headers(send):
    settings = [{"name": "url"}, {"name": "lang", "default": "en"}]
    plugin = {"apiURL": "{url}/v1", "settings": settings, "headers": {"Accept-Language": "{lang}"}}
    environ = {"RELAY_API__URL": "https://wiki.example/"}
    request = await send("", plugin=plugin, options={"environ": environ})
    assert str(request.url) == "https://wiki.example/v1/go"
    assert request.headers["accept-language"] == "en"


async def test_a_gateway_timeout_leaves_a_write_unknown(relay, api):
    api["all"].respond(504)
    assert (await relay.execute("!notes add title=x", approve=True)).status == "unknown"
