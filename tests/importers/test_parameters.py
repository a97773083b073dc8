"""Imported parameters keep their names, and nothing about them is guessed from a name."""

import pytest

from relay import Relay
from tests.importers.documents import TEXT, fields, get, imported, parameter, post, spec


@pytest.mark.parametrize("name", ["file_path", "path", "filePath", "ref"])
async def test_a_slash_is_escaped_whatever_the_parameter_is_called(arrives, name):
    document = spec(get(parameter(name, "path"), path=f"/x/{{{name}}}"))
    assert (await arrives(document, f"{name}=src/main.py")).path == "/x/src%2Fmain.py"


@pytest.mark.parametrize("form", ["+p", "p*", "p+", "*p", "**p", "p...", "p:path", "p=**", "p=a/*"])
async def test_a_template_may_keep_slashes(arrives, form):
    document = spec(get(parameter("p", "path"), path=f"/x/{{{form}}}"))
    assert (await arrives(document, "p=a/b")).path == "/x/a/b"


@pytest.mark.parametrize("key", ["allowReserved", "x-multi-segment", "x-ms-skip-url-encoding"])
@pytest.mark.parametrize(("value", "path"), [(True, "/a/b"), (False, "/a%2Fb")])
async def test_a_parameter_may_keep_slashes(arrives, key, value, path):
    document = spec(get(parameter("p", "path", **{key: value}), path="/{p}"))
    assert (await arrives(document, "p=a/b")).path == path


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("^a/[^/]+$", "/a/b"),
        (r"^(a\/b|(c/)+d)$", "/a/b"),
        ("^[a-z/]+$", "/a%2Fb"),
        ("^a(/b)?$", "/a%2Fb"),
        ("^a/?b$", "/a%2Fb"),
        ("^(a/b|c)$", "/a%2Fb"),
        (".*", "/a%2Fb"),
    ],
)
async def test_only_a_pattern_that_demands_a_slash_keeps_it(arrives, pattern, path):
    document = spec(get(parameter("p", "path", {**TEXT, "pattern": pattern}), path="/{p}"))
    assert (await arrives(document, "p=a/b")).path == path


@pytest.mark.parametrize(
    ("own", "names"),
    [
        (["$filter", "$top"], ["filter", "top"]),
        (["$filter", "filter"], ["$filter", "filter"]),
        (["_id", "id", "@id"], ["_id", "id", "@id"]),
        (["名前", "住所", "größe", "grüße", "имя", "नाम"], None),
        (["ids[]", "ids", "a b"], ["query-ids", "ids", "a_b"]),
        (["€", "£", "¥"], ["value", "query-value", "query-value2"]),
    ],
)
async def test_argument_names(own, names):
    manifest = (await imported(spec(get(*map(parameter, own))))).manifest
    arguments = manifest["commands"][0]["args"]
    assert [argument["name"] for argument in arguments] == (names or own)
    assert [argument.get("wire", argument["name"]) for argument in arguments] == own


async def test_names_in_any_script_are_sent_as_they_are():
    document = spec(post(fields(größe=TEXT), path="/{名前}", parameters=[parameter("имя")]))
    call = '!api go {"名前": "a", "имя": "b", "größe": "c"}'
    request = (await Relay.load((await imported(document)).manifest).preview(call)).request
    assert request.url == "https://api.example/a?%D0%B8%D0%BC%D1%8F=b"
    assert request.body.decode() == '{"größe":"c"}'


async def test_operations_in_another_script_stay_distinct():
    ids = {"/注文": "注文一覧", "/顧客": "顧客一覧", "/orders": "списокЗаказов"}
    paths = {path: {"get": {"operationId": name}} for path, name in ids.items()}
    commands = (await imported(spec(paths))).manifest["commands"]
    assert len({command["name"] for command in commands}) == 3
    assert [command["description"] for command in commands] == list(ids.values())


async def test_server_variables_in_another_script_stay_distinct():
    variables = {"地域": {"default": "eu"}, "環境": {"default": "test"}}
    server = {"url": "https://{地域}.{環境}.example", "variables": variables}
    relay = Relay.load((await imported(spec(get()) | {"servers": [server]})).manifest)
    assert (await relay.preview("!api go")).request.url == "https://eu.test.example/x"


async def test_a_required_field_called_token_stays_required(arrives):
    assert await arrives(spec(post(fields("token", token=TEXT)))) is None


@pytest.mark.parametrize("pair", [("ID", "id"), ("user-id", "user_id")])
async def test_a_name_that_could_mean_two_parameters_is_refused(arrives, pair):
    document = spec(get(*map(parameter, pair)))
    assert await arrives(document, f"{pair[1]}=1") is None
    assert (await arrives(document, f"query-{pair[1]}2=1")).path.endswith(f"?{pair[1]}=1")
