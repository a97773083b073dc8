"""Descriptions in several files, and the messages about files that cannot be read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

import relay
from relay import Limits, Relay, RelayError
from relay.importers.importer import Importer
from tests.importers.documents import TEXT, WHOLE, fields, get, parameter, post, spec
from tests.support.commands import cli


def at(reference):
    return {"$ref": reference}


SPLIT = {
    "openapi.json": spec(at("paths/all.yaml"), Name=TEXT),
    "paths/all.yaml": "/x: {post: {$ref: go.json}}",
    "paths/go.json": {
        "operationId": "go",
        "parameters": [at("../shared%20parts.json#/0")],
        "requestBody": {"content": {"application/json": {"schema": at("../types/node.json")}}},
    },
    "shared parts.json": [parameter("q", schema=WHOLE)],
    "types/node.json": fields(
        name=at("../openapi.json#/components/schemas/Name"), edge=at("edge.json#/Edge")
    ),
    "types/edge.json": {"Edge": fields(to=at("./node.json"), n=at("#/Weight")), "Weight": WHOLE},
}


def text_of(content):
    return content if isinstance(content, str) else json.dumps(content)


def written(files):
    for name, content in files.items():
        path = Path("api", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text_of(content))
    return "api/openapi.json"


@pytest.fixture
def served(serve):
    async def served(files, asked=None):
        async def handler(request):
            if asked is not None:
                asked.append(request.path)
            content = files.get(request.path[1:])
            if isinstance(content, web.HTTPException):
                raise content
            return web.Response(text=text_of(content), status=404 if content is None else 200)

        return f"{await serve(handler)}/openapi.json"

    return served


async def from_source(source, **limits):
    return await Importer(Limits(**limits), name="api").from_source(source)


async def assert_is_whole(imported):
    assert imported.skipped == []
    line = "!api go q=1 name=2 edge={n: 3, to: {name: 4}}"
    request = (await Relay.load(imported.manifest).preview(line)).request
    assert request.url == "https://api.example/x?q=1"
    assert json.loads(request.body) == {"name": "2", "edge": {"n": 3, "to": {"name": "4"}}}


async def test_files_beside_the_document():
    await assert_is_whole(await from_source(written(SPLIT)))


async def test_files_at_the_same_origin_are_each_fetched_once(served):
    asked = []
    await assert_is_whole(await from_source(await served(SPLIT, asked)))
    assert sorted(asked) == sorted(f"/{name}" for name in SPLIT)


async def test_subtypes_in_other_files():
    discriminator = {"propertyName": "kind", "mapping": {"dog": "./Dog.json"}}
    files = {
        "openapi.json": spec(post(at("types/Pet.json")), Cat=at("types/cat.json")),
        "types/Pet.json": {**fields("kind", kind=TEXT), "discriminator": discriminator},
        "types/cat.json": {"allOf": [at("Pet.json"), fields(lives=WHOLE)]},
        "types/Dog.json": {"allOf": [at("Pet.json"), fields(chip=TEXT)]},
    }
    prompt = Relay.load((await from_source(written(files))).manifest).prompt()
    assert "kind=<dog|Cat|Pet> [chip=<text>] [lives=<int>]" in prompt


def needing(reference):
    return spec(get(at(reference)) | {"/fine": {"get": {}}})


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        ("../outside.json", "outside the document's folder"),
        ("%2e%2e/outside.json", "outside the document's folder"),
        ("{here}/outside.json", "outside the document's folder"),
        ("link.json", "outside the document's folder"),
        ("gone.json", "`gone.json` does not exist"),
        ("a%00.json", "not a usable file name"),
        ("loop.json", "refers only to itself"),
    ],
)
async def test_a_reference_that_is_not_followed_from_a_file(reference, reason):
    document = needing(reference.format(here=Path.cwd()))
    source = written({"openapi.json": document, "loop.json": at("loop.json")})
    Path("outside.json").write_text(json.dumps(parameter("q")))
    Path("api/link.json").symlink_to(Path("outside.json").resolve())
    [(_, why)] = (await from_source(source)).skipped
    assert reason in why


async def test_another_origin_is_never_asked(served):
    asked = []
    document = needing(await served({"openapi.json": parameter("q")}, asked))
    [(_, why)] = (await from_source(await served({"openapi.json": document}))).skipped
    assert "is not at the document's origin" in why
    [(_, why)] = (await from_source(written({"openapi.json": document}))).skipped
    assert "save it in the document's folder" in why
    assert asked == []


async def test_a_redirect_to_another_origin_is_not_used(served):
    other = await served({"openapi.json": parameter("q")})
    files = {"openapi.json": needing("p.json"), "p.json": web.HTTPFound(other)}
    importer = Importer(Limits(), [other.split("/")[2]])
    [(_, why)] = (await importer.from_source(await served(files))).skipped
    assert "redirects away" in why


async def test_a_fetched_document_reads_no_local_file(served):
    Path("p.json").write_text(json.dumps(parameter("q")))
    source = await served({"openapi.json": needing(Path("p.json").resolve().as_uri())})
    [(_, why)] = (await from_source(source)).skipped
    assert "is not at the document's origin" in why


async def test_further_files_pass_the_address_guard(served):
    asked = []
    source = await served({"p.json": parameter("q")}, asked)
    data = json.dumps(needing("p.json")).encode()
    imported = await Importer(Limits(), trusts_origin=False).from_bytes(data, source, source)
    assert "--allow-host" in imported.skipped[0][1]
    assert asked == []


@pytest.mark.parametrize("reference", ["p.json", "{here}/p.json", "file://{here}/p.json"])
async def test_a_pasted_document_reads_no_local_file(connect, reference):
    Path("p.json").write_text(json.dumps(parameter("q")))
    text = json.dumps(needing(reference.format(here=Path.cwd())))
    review = (await (await connect()).post("/drafts/review", json={"text": text})).json()
    assert "is in another file" in review["notes"][0]


async def test_the_files_share_one_size_limit():
    files = {f"{n}.json": fields(next=at(f"{n + 1}.json")) for n in range(50)}
    source = written(files | {"openapi.json": spec(post(at("0.json")))})
    with pytest.raises(RelayError, match="together are larger than 2 kB"):
        await from_source(source, file_bytes=2000)


async def test_the_number_of_files_is_limited():
    files = {f"{n}.json": fields(next=at(f"{n + 1}.json")) for n in range(2001)}
    with pytest.raises(RelayError, match="more than 2000 files"):
        await from_source(written(files | {"openapi.json": spec(post(at("0.json")))}))


async def test_a_fault_in_another_file_names_that_file():
    with pytest.raises(RelayError, match=r"p\.json:2: Not valid JSON"):
        await from_source(written({"openapi.json": needing("p.json"), "p.json": "{\n,"}))


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.json", '// Shop\n{"openapi": "3.0.3"}', 1, "JSON has no comments"),
        ("a", '\n/* Shop:\n * v1 */\n{"openapi": "3.0.3"}', 2, "JSON has no comments"),
        ("a.json", '{\n"openapi": "3.0.3", // why\n"paths": {}}', 2, "JSON has no comments"),
        ("a", '# Shop\n{"openapi": "3.0.3" // why\n"paths": {}}', 1, "JSON has no comments"),
        ("a.json", '```json\n{"openapi": "3.0.3"}\n```', 1, "Markdown fence"),
        ("a.json", '{"a": "NaN",\n"b": NaN}', 2, "NaN is not finite"),
        ("a.yaml", "openapi:\xa03.0.3\ninfo: {}", 1, "no-break space"),
        ("a.yaml", "```yaml\nopenapi: 3.0.3\n```", 1, "Markdown fence"),
        ("a.yaml", "openapi: 3.0.3\ninfo:\n\ttitle: a", 3, "indented with a tab"),
        ("a.yaml", "info:\r\n  title: a\r\n\tversion: b", 3, "indented with a tab"),
        ("a.yaml", "info:\n  description: |\n\tText", 3, "indented with a tab"),
    ],
)
async def test_a_syntax_error_names_its_line_and_cause(name, text, line, cause):
    Path(name).write_bytes(text.encode())
    message = (await cli("import", name)).err
    assert f"{name}:{line}:" in message
    assert cause in message


@pytest.mark.parametrize(("name", "example"), [("My Shop", "my-shop"), ("店", "my-api")])
async def test_a_name_that_cannot_be_used(name, example):
    message = (await cli("import", written({"openapi.json": spec(get())}), "--name", name)).err
    assert message.endswith(f'not "{name}". Choose a name such as `{example}`.\n')


def test_a_printed_manifest_is_utf8_in_any_locale():
    source = written({"openapi.json": spec(get(parameter("名前")))})
    command = [sys.executable, "-c", "from relay.cli.main import main; main()", "import", source]
    environ = {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(Path(relay.__file__).parents[1])}
    done = subprocess.run(command, env=os.environ | environ, capture_output=True, check=True)
    assert json.loads(done.stdout)["commands"][0]["args"][0]["name"] == "名前"
