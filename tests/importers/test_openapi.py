"""OpenAPI import, judged by the bytes that a call then sends."""

import pytest
from aiohttp import web

from relay import Relay
from tests.importers.documents import (
    TEXT,
    WHOLE,
    fields,
    get,
    imported,
    parameter,
    post,
    ref,
    sends,
    spec,
)
from tests.support.commands import CommandError, cli

TREE = spec(post(ref("Node")), Node=fields("n", n=WHOLE, child=ref("Node")))
NULLABLE = spec(post(fields(due={**TEXT, "nullable": True, "enum": ["soon"]})))
BOTH = spec(post({"allOf": [ref("A"), fields("b", b=TEXT)]}), A=fields("a", a=TEXT))
PETS = spec(
    post(
        fields(pet={"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}})
    ),
    Cat=fields("lives", kind=TEXT, lives=WHOLE),
    Dog=fields("breed", kind=TEXT, breed=TEXT),
)
LIST = {"type": "array", "items": WHOLE}
SHARED = {
    "/x": {
        "parameters": [parameter("a"), parameter("b")],
        **get(parameter("b", schema=WHOLE))["/x"],
    }
}
FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("document", "arguments", "expected"),
    [
        (TREE, "n=1 child={n: 2, child: {n: 3}}", '/x {"n":1,"child":{"n":2,"child":{"n":3}}}'),
        (TREE, "n=1 child={n: 2, child: {n: x}}", None),
        (NULLABLE, "due=null", '/x {"due":null}'),
        (NULLABLE, "", "/x {}"),
        (BOTH, "a=1 b=2", '/x {"a":"1","b":"2"}'),
        (BOTH, "a=1", None),
        (BOTH, "b=1", None),
        (PETS, "pet={kind: Cat, lives: 9}", '/x {"pet":{"kind":"Cat","lives":9}}'),
        (PETS, "pet={kind: Dog, breed: pug}", '/x {"pet":{"kind":"Dog","breed":"pug"}}'),
        (PETS, "pet={kind: Dog, lives: 9}", None),
        (
            spec(
                post(
                    fields(id=WHOLE),
                    path="/x/{id}",
                    parameters=[parameter("id", "path"), parameter("q")],
                )
            ),
            "id=a q=b body-id=2",
            '/x/a?q=b {"id":2}',
        ),
        (spec(post(LIST, parameters=[parameter("body")])), "body=a body-body=[1]", "/x?body=a [1]"),
        (spec(post(TEXT)), "body=hi", '/x "hi"'),
        (spec(post(fields(a=TEXT, id={**TEXT, "readOnly": True}), FORM)), "a=b c", "/x a=b%20c"),
        (spec(post(fields("id", id={**TEXT, "readOnly": True}, a=TEXT))), "", "/x {}"),
        (
            spec(get(parameter("price", schema=fields(gte=WHOLE), style="deepObject"))),
            "price={gte: 5}",
            "/x?price%5Bgte%5D=5",
        ),
        (spec(get(parameter("ids", schema=LIST, explode=False))), "ids=1,2", "/x?ids=1,2"),
        (
            spec(get(parameter("on", schema={"type": "boolean", "default": True}))),
            "on=False",
            "/x?on=false",
        ),
        (spec(get(parameter("n", schema={**WHOLE, "default": 3}))), "", "/x"),
        (
            spec(
                get(
                    {
                        "name": "$f",
                        "in": "query",
                        "content": {"application/json": {"schema": fields(a=WHOLE)}},
                    }
                )
            ),
            "f={a: 1}",
            "/x?%24f=%7B%22a%22%3A1%7D",
        ),
        (spec(get(parameter("a"), path="/x?fixed=1#variant")), "a=b", "/x?fixed=1&a=b"),
        (spec(get(path="/x/{undeclared}?q={q}")), "undeclared=a q=b", "/x/a?q=b"),
        (spec(SHARED), "a=x b=1", "/x?a=x&b=1"),
        (spec(SHARED), "b=x", None),
        (spec(get(parameter("id", "path"), path="/x/:id{?q}")), "id=1.10 q=1e3", "/x/1.10?q=1e3"),
        (spec(get(parameter("do"), path="/{+name}:go?do=it")), "name=a/b", "/a/b:go?do=it"),
        (
            spec(post(fields(a=ref("Loop"), b=ref("Gone"))), Loop=ref("Loop")),
            "a=1 b=2",
            '/x {"a":1,"b":2}',
        ),
        (
            spec(post(fields(a=ref("Self"))), Self={"allOf": [ref("Self"), fields(n=WHOLE)]}),
            "a={n: 1}",
            '/x {"a":{"n":1}}',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_requests(document, arguments, expected):
    assert await sends(document, arguments) == expected


async def test_both_forms_are_shown_and_a_default_is_described():
    prompt = Relay.load((await imported(PETS)).manifest).prompt()
    assert "{kind: Cat, lives: int}|{kind: Dog, breed: text}" in prompt
    document = spec(
        get(parameter("n", schema={**WHOLE, "default": 3}, description="How **many**. More."))
    )
    assert (
        "[n=<int: How many (default 3)>]"
        in Relay.load((await imported(document)).manifest).prompt()
    )


SWAGGER = """
swagger: 2.0
basePath: /v2
securityDefinitions:
  key: {type: apiKey, in: header, name: Authorization, description: 'Prefix it with "token"'}
paths:
  /x:
    post:
      operationId: go
      parameters:
      - &ids {name: ids, in: query, type: array, items: {type: integer}}
      - {<<: *ids, name: more, collectionFormat: multi}
      - {name: on, in: formData, type: string, required: yes, enum: [on, no, 2024-01-01, 1.10]}
      responses: {200: {description: Fine}}
"""


async def test_swagger_in_yaml():
    with pytest.raises(CommandError, match="--api-url https://HOST/v2"):
        await imported(SWAGGER)
    options = "--api-url", "https://api.example"
    for choice in ("on", "no", "2024-01-01", "1.10"):
        request = await sends(SWAGGER, f"ids=1,2 more=3,4 on={choice}", *options)
        assert request == f"/v2/x?ids=1,2&more=3&more=4 on={choice}"
    assert await sends(SWAGGER, "", *options) is None
    assert (await imported(SWAGGER, *options)).manifest["auth"]["prefix"] == "token "


async def test_multipart_and_cookies():
    body = fields(doc={"anyOf": [{**TEXT, "format": "binary"}, {"type": "null"}]}, note=TEXT)
    document = spec(post(body, "multipart/form-data", parameters=[parameter("sid", "cookie")]))
    relay = Relay.load((await imported(document)).manifest)
    line = '!api go sid=1 note=hi doc={"name": "a.csv", "type": "text/csv", "content": "a,b"}'
    request = (await relay.preview(line)).request
    assert request.headers["Cookie"] == "sid=1"
    assert b'name="doc"; filename="a.csv"\r\nContent-Type: text/csv\r\n\r\na,b' in request.body


async def test_names_effects_and_selection():
    long = "retrieveTheCompleteListOfEveryOrganisationMemberWhoHasEverSignedIn"
    paths = {
        "/pets": {"get": {"tags": ["Pets"]}, "post": {}},
        "/pets/{id}": {"get": {}, "delete": {"operationId": "pets/remove"}},
        "/pets/search": {"post": {}},
        "/saved/search": {"post": {}},
        "/auth.revoke": {"get": {}},
        "/a": {"get": {"operationId": f"{long}Today"}},
        "/b": {"get": {"operationId": f"{long}Before"}},
        "/d": {"get": {"parameters": [{"name": [], "in": "nowhere"}]}},
        "/c": {"get": {"parameters": [{"$ref": "other.yaml#/p"}]}},
    }
    result = await imported(spec(paths))
    assert {c["name"]: c["effect"] for c in result.manifest["commands"]} == {
        "get-pets": "read",
        "post-pets": "write",
        "get-pets-id": "read",
        "pets-remove": "destructive",
        "post-pets-search": "read",
        "post-saved-search": "write",
        "get-auth-revoke": "destructive",
        "retrieve-the-complete-list-ever-signed-in-today": "read",
        "retrieve-the-complete-list-ever-signed-in-before": "read",
    }
    assert result.skipped[1:] == [("GET /c", "`other.yaml` does not exist")]
    for only, count in [("pets", 1), ("/pets", 5), ("pets/remove,/a", 2), ("retrieve-*", 2)]:
        assert len((await imported(spec(paths), "--only", only)).manifest["commands"]) == count
    with pytest.raises(CommandError, match="did you mean `Pets`"):
        await imported(spec(paths), "--only", "pest")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BOMB, "aliases expand"),
        ("a: " + "[" * 101 + "]" * 101, "100 deep"),
        ("a: &a [*a]", "not defined"),
        ("a:\n\tb: 1", "spec:2"),
        ("<!doctype html>", "web page"),
        ("", "no `openapi` field"),
        ("openapi: 3.1.0\nservers: [{url: 'https://a.example'}]", "no operation"),
    ],
    ids=range(7),
)
async def test_documents_that_are_refused(text, words):
    with pytest.raises(CommandError, match=words):
        await imported(text)


async def test_a_yaml_decimal_does_not_hide_a_faulty_address():
    text = """
    openapi: 3.1.0
    servers: [{url: "h$tps://api.example"}]
    paths: {/x: {get: {parameters: [{name: n, in: query, schema: {enum: [a, 1e3]}}]}}}
    """
    with pytest.raises(CommandError, match="--api-url"):
        await imported(text)
    assert (await imported(text, "--api-url", "https://api.example")).skipped == []


async def test_an_address_with_an_open_bracket_is_named():
    document = spec({"/x": {"get": {}, "servers": [{"url": "v2"}]}})
    with pytest.raises(CommandError, match=r"https://\[a"):
        await imported(document | {"servers": [{"url": "https://[a"}]})


async def test_a_plugin_file_at_an_address(serve, tmp_path):
    plugin = {
        "name_for_model": "to_do",
        "description_for_model": "Be brief.",
        "api": {"url": "/o.json"},
    }

    async def handler(request):
        pages = {"/o.json": spec(get()) | {"servers": [{"url": "/v1"}]}, "/v1/x": "fine"}
        return web.json_response(pages.get(request.path, plugin))

    address = f"{await serve(handler)}/.well-known/ai-plugin.json"
    assert "Imported 1 of 1" in (await cli("import", address, "-o", "todo.json")).err
    assert (await cli("call", "-p", "todo.json", "!to-do go")).out == "fine\n"
    assert "Be brief." in (tmp_path / "todo.json").read_text()
    assert "--force" in (await cli("import", address, "--name", "other", "-o", "todo.json")).err


def listing(schema, **more):
    answer = {"content": {"application/json": {"schema": schema}}, **more}
    return {"get": {"operationId": "listPets", "responses": {"200": answer}}}


LINK = {"operationId": "go", "parameters": {"petId": "$response.body#/first"}}


@pytest.mark.parametrize(
    ("path", "read", "source"),
    [
        ("/pets", listing({"type": "array", "items": fields(id=WHOLE)}), "list-pets"),
        (
            "/pets",
            listing(fields(data={"type": "array", "items": fields(petId=TEXT)})),
            "list-pets",
        ),
        ("/pets", listing({"type": "array", "items": fields(colour=TEXT)}), None),
        ("/owners", listing({"type": "array", "items": fields(id=WHOLE)}), None),
        ("/newest", listing(fields(first=WHOLE), links={"pet": LINK}), "list-pets"),
    ],
)
async def test_an_id_names_the_read_that_the_document_shows_for_it(path, read, source):
    paths = get(parameter("petId", "path"), path="/pets/{petId}") | {path: read}
    [argument] = (await imported(spec(paths))).manifest["commands"][0]["args"]
    assert argument.get("from") == source
