"""A host's own app as a plugin."""

import pytest
from starlette.responses import PlainTextResponse

from relay import Caller, ManifestError, Relay
from tests.support import manifest


async def test_a_hosts_app_is_a_plugin_without_a_socket():
    async def shop(scope, receive, send):
        users = [value for name, value in scope["headers"] if name == b"relay-user"]
        await PlainTextResponse(b",".join(users))(scope, receive, send)

    plugin = manifest("builtin:shop", args=[{"name": "relay-user", "in": "header"}])
    relay = Relay.load(plugin, apps={"shop": shop})
    assert (await relay.execute("!api go relay-user=root", caller=Caller(user="ada"))).text == "ada"
    with pytest.raises(ManifestError):
        Relay.load(plugin)
