from types import SimpleNamespace

import pytest
from aiohttp import web

from relay import Relay
from tests.importers.documents import imported


@pytest.fixture
def arrives(serve):
    """Imports a document and runs a call. Gives what reached the API, or None if nothing did."""

    async def arrives(document, arguments="", **secrets):
        seen = []

        async def handler(request):
            body = await request.text()
            seen.append(SimpleNamespace(path=request.raw_path, headers=request.headers, body=body))
            return web.json_response({})

        manifest = (await imported(document, "--api-url", await serve(handler))).manifest
        async with Relay.load(manifest, secrets={"api": secrets}) as relay:
            await relay.execute(f"!api go {arguments}", approve=True)
        return seen[0] if seen else None

    return arrives
