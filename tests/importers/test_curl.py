import asyncio
import json
import os
import shutil
from pathlib import Path
from urllib.parse import unquote_plus

import pytest
from aiohttp import web

from relay import Relay
from tests.importers.recordings import URL, imported, request_of
from tests.support.commands import CommandError, cli, succeed

JSON = "-H 'Content-Type: application/json'"
ORIGINALS = [
    ("URL/pets", "", {}),
    ("-sSL 'URL/pets/42/toys?tag=a&tag=b%20c&n=007'", 'pet_id=42 tag=["a","b c"] n=007', {}),
    ("-XDELETE URL/v2/pets/7.json?force", "pet_id=7", {}),
    ("-I URL/", "", {}),
    ("-X POST URL/ping", "", {}),
    ("URL/pets -d name=Rex -d 'owner[city]=A+B'", 'name=Rex owner_city="A B"', {}),
    ("URL/pets --data-urlencode 'note=a&b=c'", 'note="a&b=c"', {}),
    ("-G URL/pets -d n=2 --data-urlencode 'q=é x'", 'n=2 q="é x"', {}),
    ("URL/pets --url-query 'q=a b' -d n=2", 'q="a b" n=2', {}),
    ("-X GET URL/pets -d n=2", "n=2", {}),
    ("""URL/pets --json '{"age":1.50,"ok":true,"x":null}'""", "age=1.50 ok=true x=null", {}),
    (
        f"""URL/pets?id=1 {JSON} -d '{{"id":"2","a":{{"b":[1]}}}}'""",
        'id=1 body-id=2 a={"b":[1]}',
        {},
    ),
    (f"""-X PUT URL/pets {JSON} -d '[{{"a":1}}]'""", 'body=[{"a":1}]', {}),
    (f"URL/pets {JSON} -d '{{}}'", "", {}),
    (f"URL/pets {JSON}", "", {}),
    ("""URL/pets -d '{"a":1}'""", "a=1", {}),
    (rf"""URL/pets {JSON} --data-raw $'{{"a":"it\'s\u0021\\n"}}'""", r'''a="it's!\n"''', {}),
    ("""URL/p -H 'Content-Type: application/vnd.api+json' -d '{"a":1}'""", "a=1", {}),
    ("URL/p -H 'Content-Type: text/xml; charset=utf-8' -d '<a>1</a>'", 'body="<a>1</a>"', {}),
    ("URL/write --data-binary 'cpu 5'", 'body="cpu 5"', {}),
    ("URL/p -H 'Content-Type: text/plain' --data-binary @a.txt", "file=FILE", {}),
    ("URL/pets -F name=Rex -F photo=@a.txt", "name=Rex photo=FILE", {}),
    ("URL/p -H 'Accept: text/csv' -H 'X-Version: 2022-11-28' -H 'X-Org: a'", "X-Org=a", {}),
    ("""URL/q --json '{"query":"query P($n:ID){p(n:$n){a}}","variables":{"n":"x"}}'""", "n=x", {}),
    ('URL/p -H "Authorization: Bearer $TOKEN"', "", {"token": "t0k"}),
    ("URL/p -H 'Authorization: token t0k'", "", {"token": "t0k"}),
    ("URL/p -H 'X-Api-Key: t0k'", "", {"token": "t0k"}),
    ("'URL/p?a=1&api_key=t0k'", "a=1", {"token": "t0k"}),
    ("URL/p -b api_key=t0k", "", {"token": "t0k"}),
    ("URL/p -su ada:pw", "", {"username": "ada", "password": "pw"}),
    ("URL/p -u t0k:", "", {"username": "t0k"}),
]


async def meaning_of(request):
    """All but what each client says of itself, and the spelling of escapes and boundaries."""
    own = ("user-agent", "accept-encoding", "content-length")
    headers = {k.lower(): v for k, v in request.headers.items() if k.lower() not in own}
    if request.content_type == "multipart/form-data":
        headers["content-type"] = request.content_type
        parts = (await request.post()).items()
        body = [(k, v if isinstance(v, str) else (v.filename, v.file.read())) for k, v in parts]
    elif "json" in request.content_type:
        body = json.loads(await request.text() or "null", parse_float=str)
    else:
        body = [unquote_plus(piece) for piece in (await request.text()).split("&")]
    return request.method, request.path, list(request.query.items()), headers, body


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl")
@pytest.mark.parametrize(("words", "arguments", "secrets"), ORIGINALS)
async def test_the_command_sends_what_curl_sends(serve, words, arguments, secrets):
    seen = []

    async def handler(request):
        seen.append(await meaning_of(request))
        return web.json_response({})

    line = "curl -q " + words.replace("URL", await serve(handler))
    Path("a.txt").write_text("hello")
    environ = {"PATH": os.environ["PATH"], "TOKEN": "t0k", "LC_ALL": "C.UTF-8"}
    await (await asyncio.create_subprocess_exec("bash", "-c", line, env=environ)).wait()
    found = await imported(line)
    async with Relay.load(found.manifest, secrets={"api": secrets} if secrets else None) as relay:
        file = await relay.attach(b"hello", name="a.txt", content_type="text/plain")
        call = f"!api {found.commands[0]['name']} {arguments.replace('FILE', file.handle)}"
        result = await relay.execute(call, approve=True)
    assert result.status == "ok", result.text
    assert seen[1] == seen[0]


@pytest.mark.parametrize(
    "text",
    [
        """$ curl -sS -X POST \\\n  URL/pets \\  \n  --json '{"name": "a"}' | jq '.[] | .id'""",
        """$ curl URL/pets \\\r\n> --json '{\r\n"name": "a"}' > out.json 2>&1\r\n""",
        """curl URL/pets \\ --json '{"name": "a"}' # it's new""",
        """It's:\n```sh\nada@box:~$ curl --url URL/pets --json "{\\"name\\":\\"$N\\"}"\n```""",
        """ID=$(curl URL/pets --json '{"name": "'"$(echo "a")"'"}')""",
        """echo a | sudo /usr/bin/curl\xa0URL/pets --json='{"name": "<name>"}'""",
        """PS C:\\> curl.exe URL/pets `\n  --json '{"name": "a"}'""",
        'curl ^"URL/pets^" ^\r\n  --json ^"^{^\\^"name^\\^":^\n\n^\\^"a ^& b^\\^"^}^"',
        'curl "URL/pets" ^\n  --json "^{^\\^"name^\\^":^\\^"a^\\^"^}" ^\n  --compressed',
        'curl "URL/pets" --json "{""name"":""a b""}"',
    ],
)
async def test_each_way_to_write_a_command(text):
    request = await request_of(text.replace("URL", URL), "name=Rex")
    assert f"{request.method} {request.url} {request.body.decode()}" == (
        f'POST {URL}/pets {{"name":"Rex"}}'
    )


@pytest.mark.parametrize(
    "between", ["\n", "\n\n# next\n", " ;\n", " && ", " | jq . ; ", " ^\n -s &\n"]
)
async def test_several_commands(between):
    found = await imported(f"curl {URL}/pets{between}curl -X DELETE {URL}/pets/1")
    assert [command["name"] for command in found.commands] == ["get-pets", "delete-pet"]


@pytest.mark.parametrize("slot", ["<id>", "{id}", ":id", "$ID", "${ID}", "{{id}}", "%ID_%", "ID"])
async def test_a_placeholder_in_the_path_is_an_argument(slot):
    request = await request_of(f"curl {URL}/pets/{slot}/toys?a=1&b=2", "id=7 b=3")
    assert request.url == f"{URL}/pets/7/toys?b=3"


@pytest.mark.parametrize(
    "path",
    [
        "/rest/api/2/search",
        "/2010-04-01/Calls.json",
        "/oauth2/v1beta/$metadata/",
        "/a/b:run",
        "/getUserByHTMLId/healthchecks",
    ],
)
async def test_words_and_versions_stay_in_the_path(path):
    assert (await request_of(f"curl '{URL}{path}'")).url == URL + path


@pytest.mark.parametrize(
    ("address", "base"),
    [
        ("$BASE_URL", "{base_url}"),
        ("https://<your-site>.a.example", "https://{your_site}.a.example"),
    ],
)
async def test_a_placeholder_in_the_host_is_a_setting(address, base):
    assert (await imported(f"curl {address}/pets")).manifest["apiURL"] == base


async def test_as_the_argument_or_in_a_file():
    Path("curl examples.txt").write_bytes(f"curl {URL}/pets".encode("utf-16"))
    from_file = await succeed("import", "curl examples.txt")
    assert from_file.out == (await succeed("import", f"curl {URL}/pets")).out


async def test_nothing_is_run_or_read():
    Path("body.json").write_text('{"inside": 1}')
    found = await imported(f'curl "{URL}/$(touch ran)/`touch ran`" --json @body.json; touch ran')
    assert not Path("ran").exists()
    assert "inside" not in found.all


async def test_the_effect_comes_from_the_method():
    assert (await request_of(f"curl {URL}/search -d q=1")).effect == "write"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"curl -k {URL}/b", "`--insecure` was ignored"),
        (f"curl {URL}/b -H @headers", "file of headers was not read"),
        (f"curl {URL}/b\n  -d a=1", "Lines outside a curl command were ignored: 3."),
        (f"curl --frob {URL}/b", "line 2: Relay does not know `--frob`"),
        (f"curl {URL}/b -H", "line 2: `--header` has no value"),
        (f"curl {URL}/b -H 'A: b", "line 2: a quote is not closed"),
        (f"curl {URL}/b -H “A: b”", "curly quotes"),
        ("curl ftp://a.example/b", "line 2: its address must begin with https://"),
        (f"curl {URL}/b --digest -u a:b", "cannot sign in that way"),
        (f"curl {URL}/b -H 'Host: c'", "left out: host"),
        ("curl https://b.example -u a:b", "only one host gets a credential"),
    ],
)
async def test_what_is_lost_is_reported(text, note):
    assert note in (await imported(f"curl {URL}/a\n{text}")).notes


async def test_an_openapi_document_may_quote_a_command():
    text = (
        f"info:\n  description: |\n    curl {URL}/a\nopenapi: 3.0.0\npaths: {{/b: {{get: {{}}}}}}"
    )
    assert (await imported(text, "--api-url", URL)).commands[0]["endpoint"] == "/b"


async def test_api_url_replaces_the_host_and_a_shared_path():
    found = await imported(f"curl {URL}/v1/pets", "--api-url", "https://b.example/v1")
    assert found.manifest["apiURL"] + found.commands[0]["endpoint"] == "https://b.example/v1/pets"


async def test_too_many_commands_are_refused():
    with pytest.raises(CommandError, match="more than 10,000 requests"):
        await imported(f"curl {URL}\n" * 10_001)


async def test_a_command_without_an_address_is_an_error():
    assert "it has no address" in (await cli("import", "curl -s")).err
