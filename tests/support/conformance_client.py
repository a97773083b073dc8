"""A user of the web chat, for the MCP conformance suite, which gives a server's URL to a command.

The user names the server in a file, calls each tool, agrees to all, and presses Connect when
Relay asks for that. Nothing here speaks MCP or OAuth.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import httpx

from relay.service.config import Config
from relay.testing import ScriptedModel
from relay.web.app import build_app
from tests.support import KEY, OWNER
from tests.support.routes import say

MOST_SIGN_INS = 3
# The suite leaves this setting to each client's test program.
CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"


async def sign_in(client):
    begun = await client.post("/plugins/suite/connection")
    if not begun.is_success:
        sys.exit(begun.text)
    async with httpx.AsyncClient(trust_env=False) as browser:
        back = (await browser.get(begun.json()["url"])).headers["location"]
    sys.stderr.write((await client.get(back)).text)


async def use_tools(client):
    """All that Relay said."""
    [plugin] = (await client.get("/plugins")).json()["plugins"]
    said = [plugin["problem"] or ""]
    for command in plugin["commands"]:
        values = [f"{one['name']}=2" for one in command["args"] if one["required"]]
        line = " ".join(["!suite", command["name"], *values])
        said.append((await say(client, line, approve=True))["text"])
    return "\n".join(said)


async def main(url):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    if os.environ["MCP_CONFORMANCE_SCENARIO"] == "auth/basic-cimd":
        given["client_id"] = CLIENT_DOCUMENT
    for name in given.keys() & {"client_id", "client_secret"}:
        os.environ[f"RELAY_SUITE__{name.upper()}"] = given[name]
    await asyncio.to_thread(
        Path("mcp.json").write_text, json.dumps({"mcpServers": {"suite": {"url": url}}})
    )
    app = build_app(Config(plugins=["mcp.json"], allow_hosts=["localhost"]), KEY, ScriptedModel())
    client = httpx.AsyncClient(
        transport=httpx.ASGITransport(app), base_url="http://localhost/api", headers=OWNER
    )
    async with app.router.lifespan_context(app), client:
        for _ in range(MOST_SIGN_INS):
            sys.stderr.write(said := await use_tools(client))
            if "#connect=suite" not in said and "relay connect suite" not in said:
                break
            await sign_in(client)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
