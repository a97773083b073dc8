"""The official MCP client."""

from contextlib import asynccontextmanager

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support import OWNER


@asynccontextmanager
async def over_http(url, transport=None, **options):
    async with (
        httpx2.AsyncClient(headers=OWNER, transport=transport) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def answering(*actions, asked=None):
    actions = list(actions)

    async def callback(_, params):
        (asked if asked is not None else []).append(params.message)
        return types.ElicitResult(action=actions.pop(0), content={})

    return callback
