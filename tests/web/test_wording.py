"""The server's messages name no flag or variable, and quote no validator."""

import json
import re

import pytest

from relay.address import private_authority
from relay.errors import RelayError
from tests.support import manifest
from tests.support.commands import cli
from tests.support.routes import client_of, say

FOR_A_TERMINAL = re.compile(r"\s`?--?[a-z]|[A-Z]+_[A-Z_]+|`relay ")


@pytest.mark.parametrize(
    "plugin",
    [
        {"auth": {"type": "bearer"}},
        {"auth": {"type": "oauth2", "tokenURL": "https://api.example/token"}},
        {"apiURL": "{url}", "settings": [{"name": "url"}]},
        {"apiURL": "http://127.0.0.1:PORT"},
    ],
)
async def test_a_failed_call_is_worded_for_its_reader(connect, closed_port, plugin):
    client = await connect("Sorry.")
    text = json.dumps(manifest(plugin=plugin)).replace("PORT", str(closed_port))
    await client.post("/plugins", json={"manifest": text})
    messages = (await client.get((await say(client, "!api go"))["path"])).json()["messages"]
    [result] = [message["text"] for message in messages if message["kind"] == "outcome"]
    assert not FOR_A_TERMINAL.search(result)
    assert FOR_A_TERMINAL.search((await cli("call", "-p", "api", "api go")).out)


async def test_a_model_that_is_down(launch, closed_port):
    server = await launch("--model", "m", "--base-url", f"http://127.0.0.1:{closed_port}")
    async with client_of(server) as client:
        assert "Check the address" in (await say(client, "Hello"))["reason"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"title": " "}, "`title` cannot be blank."),
        ({"title": "a" * 201}, "`title` can have at most 200 characters."),
        ({"title": 7}, "`title` must be text."),
        ({"titel": "a"}, "`titel` is not a known field."),
        ([], "The request's body must be a JSON object."),
    ],
)
async def test_an_invalid_field(connect, body, message):
    reply = await (await connect()).patch("/conversations/any", json=body)
    assert reply.json() == {"error": message}


@pytest.mark.parametrize("address", ["169.254.0.7:80", "http://[fe80::1]", "ftp://nas", "a b", ""])
def test_some_addresses_cannot_be_allowed_in_the_page(address):
    with pytest.raises(RelayError):
        private_authority(address)
