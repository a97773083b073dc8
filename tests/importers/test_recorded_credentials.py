"""No credential in a recording reaches the manifest, a note or an error."""

import json
import re

import pytest

from tests.importers.recordings import URL, collection, entry, har, imported, item, keyed
from tests.support import sent
from tests.support.commands import cli

RANDOM, WORDS = "sk9Zq4Lm27XvB0pTw", "correct-horse"


async def output(recording, secret):
    text = recording if isinstance(recording, str) else json.dumps(recording)
    done = await cli("import", "-", stdin=text.replace("SECRET", secret))
    return "".join(filter(str.isalnum, (done.out + done.err).lower()))


def spelling(secret):
    """As it would stand even in a name that was made of it."""
    return secret.lower().replace("-", "")


@pytest.mark.parametrize("secret", [RANDOM, WORDS])
@pytest.mark.parametrize(
    "recording",
    [
        f"curl {URL} -H 'Authorization: SECRET'",
        f"curl {URL} -H 'Authorization: SECRET more'",
        f"curl {URL} -H 'X-Harmless: SECRET' -H 'X-Version: SECRET' -H 'Accept: SECRET'",
        f"curl {URL} -H 'Content-Type: text/plain; a=SECRET' -d x",
        f"curl {URL} -H Authorization: Bearer SECRET",
        f"curl {URL} -H 'Bearer SECRET'",
        f"curl {URL} -H 'X-Key: SECRET",
        f"curl {URL} --token=SECRET",
        f"curl {URL} -u SECRET: -b 'a=SECRET; SECRET' -x http://a:SECRET@proxy",
        "curl https://ada:SECRET@api.example/a",
        "curl https://ada:SECRET/x@api.example/a",
        f"curl '{URL}/a?harmless=SECRET#SECRET' -d a=SECRET",
        f"curl {URL} -F a=SECRET -F b=@SECRET",
        f"""curl {URL} --json '{{"a": [{{"b": "SECRET"}}]}}'""",
        f"""curl {URL} --json '{{"query": "{{ a(b: \\"SECRET\\") }}"}}'""",
        f"curl {URL} -d SECRET",
        f"curl {URL}/login -d SECRET-user=a -d password=SECRET",
        f"export TOKEN=SECRET\ncurl {URL}/${{A:-SECRET}}",
        f"curl {URL}/hook/SECRET?SECRET\ncurl {URL} -u ada:SECRET",
        collection(item(f"{URL}/{{{{a}}}}", description="SECRET"), variable=keyed(a="SECRET")),
        collection(item(name="Use SECRET"), variable=keyed(apiKey="SECRET")),
        collection(item(f"{URL}/SECRET", auth={"type": "bearer", "bearer": keyed(token="SECRET")})),
        collection(item("{{a}}/b"), variable=[{"key": "a", "value": "SECRET", "type": "secret"}]),
        collection(item(name=f"{URL}/x?a=SECRET")),
        har(entry(f"{URL}/me", reply='{"a": {"token": "SECRET"}}'), entry(f"{URL}/feed/SECRET")),
        har(entry(f"{URL}/me", headers={":path": "/?a=SECRET", "Referer": f"{URL}/SECRET"})),
        har(entry(f"{URL}/me"), entry("https://a:SECRET@b.example/SECRET")),
        '{"log": {"entries": [{"a": "SECRET',
        '$headers = @{"Authorization" = "Bearer SECRET"}\nInvoke-WebRequest -Headers: *SECRET',
    ],
)
async def test_a_credential_is_never_shown(recording, secret):
    assert spelling(secret) not in await output(recording, secret)


@pytest.mark.parametrize(
    "words",
    [
        f"{URL}/services/SECRET",
        f"{URL}/bot1:SECRET/send",
        f"{URL}/<SECRET>",
        f"{URL}/a?SECRET",
        f"{URL}/a?SECRET=1",
        f"{URL} -H 'SECRET: 1' -b SECRET=1",
        f"{URL} -d SECRET==",
        f"{URL} -F SECRET=1",
        f"{URL} -X SECRET",
        f"{URL} --SECRET",
        f"""{URL} --json '{{"SECRET": 1}}'""",
        f"""{URL} --json '{{"a": {{"SECRET": 1}}}}'""",
        f"{URL} -H 'Accept: application/SECRET'",
    ],
)
async def test_a_key_is_not_taken_for_a_name(words):
    assert spelling(RANDOM) not in await output(f"curl {words}", RANDOM)


async def test_a_key_of_letters_in_a_path_is_an_argument():
    found = await imported(f"curl {URL}/hooks/kqzWbtRaxoPLMvenuhd")
    assert found.commands[0]["endpoint"] == "/hooks/{hook_id}"


async def test_the_notes_say_what_was_taken_and_how_to_supply_it():
    notes = (await imported(f"curl {URL} -H 'X-Api-Key: a'")).notes
    assert "The credential is the header `X-Api-Key`" in notes
    assert "RELAY_API__TOKEN" in notes


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("-b sessionid=b", "login session: the cookie `sessionid`"),
        ("-H 'X-CSRF-Token: b'", "login session: the header `X-CSRF-Token`"),
    ],
)
async def test_a_further_credential_is_left_out_with_a_note(words, note):
    found = await imported(f"curl {URL} {words} -H 'Authorization: Bearer a'")
    assert found.manifest["auth"] == {"type": "bearer"}
    assert "args" not in found.commands[0]
    assert note in found.notes


@pytest.mark.parametrize("name", ["pageToken", "max_tokens", "sort_key", "key", "author"])
async def test_an_ordinary_parameter_stays_an_argument(name):
    assert (await imported(f"curl {URL}/a?{name}=red")).commands[0]["args"] == [{"name": name}]


async def test_credentials_of_one_request_are_all_sent(load, api):
    found = await imported(f"curl '{URL}/a?api_key=c' -H 'X-Token: b' -H 'Authorization: Bearer a'")
    assert "RELAY_API__API_KEY" in found.notes
    secrets = {"token": "first", "api_token": "second", "api_key": "third"}
    await load(found.manifest, secrets={"api": secrets}).execute("!api get-a")
    [request] = sent(api)
    assert request.headers["Authorization"] == "Bearer first"
    assert request.headers["X-Token"] == "second"
    assert request.url.params["api_key"] == "third"


async def test_a_key_of_only_some_requests_is_optional():
    found = await imported(f"curl {URL}/a -u a:b -H 'X-App-Key: c'\ncurl {URL}/b -u a:b")
    key = {"secret": "app_key", "in": "header", "name": "X-App-Key", "optional": True}
    assert found.manifest["auth"] == {"type": "basic", "also": [key]}


async def test_keys_of_one_name_get_a_secret_each():
    found = await imported(f"curl '{URL}/a?api_key=a' -H 'X-Api-Key: b' -u c:d")
    assert [key["secret"] for key in found.manifest["auth"]["also"]] == ["api_key", "api_key_2"]


async def test_credentials_that_never_come_together_are_alternatives():
    found = await imported(f"curl {URL}/a -u a:b\ncurl {URL}/b -H 'X-App-Key: c'")
    assert "also" not in found.manifest["auth"]
    assert "another way to sign in: the header `X-App-Key`" in found.notes


async def test_the_note_on_a_login_has_an_auth_that_works(load, api):
    found = await imported(f"curl {URL}/login -d 'user=a&pass=b'\ncurl {URL}/a -b sid=c")
    auth = json.loads(re.search(r'log in: "auth": (\{.*?\})', found.notes)[1])
    api["all"].respond(headers={"Set-Cookie": "sid=fresh"})
    secrets = {"api": {"username": "ada", "password": "sesame"}}
    await load(found.manifest | {"auth": auth}, secrets=secrets).execute("!api get-a")
    login, call = sent(api)
    assert login.content == b"user=ada&pass=sesame"
    assert call.headers["Cookie"] == "sid=fresh"
