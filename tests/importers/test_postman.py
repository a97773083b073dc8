import json

import pytest

from tests.importers.recordings import URL, collection, imported, item, keyed, request_of
from tests.support.commands import CommandError

OFF = {"key": "off", "value": "1", "disabled": True}


async def test_variables_fill_the_address_and_become_arguments():
    url = {
        "raw": "stale",
        "host": ["{{base}}"],
        "path": ["{{version}}", "shops", "{{shop}}", "orders", ":id"],
        "query": [*keyed(state="{{state}}"), OFF],
    }
    variables = keyed(base="https://{{host}}/api", host="api.example", version="v2", shop="acme")
    request = await request_of(collection(item(url), variable=variables), "shop=a id=7 state=open")
    assert request.url == f"{URL}/api/v2/shops/a/orders/7?state=open"


async def test_an_address_from_an_environment_is_a_setting():
    found = await imported(collection(item("{{baseUrl}}/orders")))
    assert [setting["name"] for setting in found.manifest["settings"]] == ["base_url"]


async def test_only_takes_a_folder():
    folder = {"name": "Orders", "item": [{"name": "Old", "item": [item(name="List orders")]}]}
    found = await imported(collection(folder, item(f"{URL}/y")), "--only", "orders")
    assert [command["name"] for command in found.commands] == ["list-orders"]


@pytest.mark.parametrize(
    ("auth", "expected"),
    [
        ({"type": "bearer", "bearer": keyed(token="{{t}}")}, {"type": "bearer"}),
        ({"type": "basic", "basic": {"username": "a", "password": "b"}}, {"type": "basic"}),
        ({"type": "oauth2"}, {"type": "bearer"}),
        (
            {"type": "apikey", "apikey": keyed(key="code", value="b", **{"in": "query"})},
            {"type": "apiKey", "in": "query", "name": "code"},
        ),
        (
            {"type": "apikey", "apikey": {"key": "Authorization", "value": "Token {{t}}"}},
            {"type": "apiKey", "in": "header", "name": "Authorization", "prefix": "Token "},
        ),
        ({"type": "noauth"}, None),
        ({"type": "awsv4"}, None),
    ],
)
async def test_the_nearest_auth_is_inherited(auth, expected):
    outer = {"type": "apikey", "apikey": keyed(key="X-Outer", value="a")}
    found = await imported(collection({"name": "A", "auth": auth, "item": [item()]}, auth=outer))
    assert found.manifest.get("auth") == expected


@pytest.mark.parametrize(
    ("mode", "content", "arguments", "sent"),
    [
        ("raw", '{"a": {{n}}, // how many\n"b": "{{b}}"}', "a=1 b=2", '{"a":1,"b":"2"}'),
        ("raw", "plain words", "body=hi", "hi"),
        ("urlencoded", [*keyed(a="x&y=z"), OFF], "a=1", "a=1"),
        ("formdata", keyed(a="x"), "a=1", 'name="a"\r\n\r\n1'),
        (
            "graphql",
            {"query": "query($n: Int) { a(n: $n) }", "variables": '{"n": 1}'},
            "n=2",
            '{"query":"query($n: Int) { a(n: $n) }","variables":{"n":2}}',
        ),
    ],
)
async def test_bodies(mode, content, arguments, sent):
    request = item(method="POST", body={"mode": mode, mode: content})
    assert sent in (await request_of(collection(request), arguments)).body.decode()


async def test_a_disabled_header_is_left_out_with_a_note():
    found = await imported(collection(item(header=[OFF])))
    assert "args" not in found.commands[0]
    assert "Disabled headers" in found.notes


async def test_a_script_is_left_out_with_a_note():
    event = [{"listen": "prerequest", "script": {"exec": ["pm.variables.set('a', 1)"]}}]
    assert "Scripts were left out" in (await imported(collection(item(), event=event))).notes


async def test_a_title_that_is_not_words_is_left_out_with_a_note():
    found = await imported(collection(item(name="Try a1b2c3")))
    assert found.commands[0]["name"] == "get-x"
    assert "its name could be a credential: see request 1" in found.notes


async def test_a_title_may_have_any_spacing():
    found = await imported(collection(item(name=" List\xa0all\norders")))
    assert found.commands[0]["description"] == "List all orders"


async def test_a_wrapped_collection_whose_request_is_only_an_address():
    wrapped = {"collection": collection({"name": "Go", "request": f"{URL}/x?a=1"})}
    assert (await request_of(wrapped, "a=2")).url == f"{URL}/x?a=2"


async def test_an_environment_is_refused():
    with pytest.raises(CommandError, match="not a collection"):
        await imported({"name": "Production", "values": keyed(a="b")})


async def test_variables_that_multiply_are_refused():
    with pytest.raises(CommandError, match="variables fill in more than"):
        await imported(collection(item("{{a}}"), variable=keyed(a="{{a}}" * 500)))


async def test_the_page_takes_a_collection(connect):
    draft = {"text": json.dumps(collection(item(method="DELETE")))}
    review = (await (await connect()).post("/drafts/review", json=draft)).json()
    assert [change["request"] for change in review["changes"]] == ["DELETE /x"]
