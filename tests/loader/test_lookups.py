"""An argument's `from`."""

import pytest

from relay import ManifestError, Relay
from tests.support import manifest

READ = {
    "name": "list",
    "method": "GET",
    "endpoint": "/",
    "args": [{"name": "all", "type": "boolean"}],
}
WRITE = {"name": "wipe", "method": "POST", "endpoint": "/"}


def load(source):
    plugin = manifest(args=[{"name": "id", "type": "integer", "from": source}])
    return Relay.load({**plugin, "commands": [*plugin["commands"], READ, WRITE]})


def test_the_source_is_in_the_listing_and_the_tool():
    relay = load("list all=true")
    assert "id=<int: from list>" in relay.prompt()
    schema = relay.tools()[0]["function"]["parameters"]
    assert schema["properties"]["id"]["description"] == "from list"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("lsit", "did you mean `list`"),
        ("wipe", "only reads"),
        ("go", "another command"),
        ("list all=5", "true or false"),
    ],
)
def test_a_source_that_cannot_be_used_is_a_fault(source, words):
    with pytest.raises(ManifestError, match=words):
        load(source)
