"""Builds small OpenAPI documents, and imports them."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

from relay import Relay
from tests.support.commands import succeed

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def spec(paths, **schemas):
    return {
        "openapi": "3.0.3",
        "info": {"title": "API"},
        "servers": [{"url": "https://api.example"}],
        "paths": paths,
        "components": {"schemas": schemas},
    }


def post(schema, media_type="application/json", path="/x", **fields):
    body = {"content": {media_type: {"schema": schema}}}
    return {path: {"post": {"operationId": "go", "requestBody": body, **fields}}}


def get(*parameters, path="/x"):
    return {path: {"get": {"operationId": "go", "parameters": list(parameters)}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def parameter(name, place="query", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


async def imported(document, *options):
    """The manifest, and each operation that was left out with its reason."""
    Path("spec").write_text(document if isinstance(document, str) else json.dumps(document))
    done = await succeed("import", "spec", "--name", "api", *options)
    skipped = re.findall(r"^Left out (.*?): (.*)\.$", done.err, re.MULTILINE)
    return SimpleNamespace(manifest=json.loads(done.out), skipped=skipped, notes=done.err)


async def sends(document, arguments, *options):
    """The request in one line, or None if the call is refused."""
    relay = Relay.load((await imported(document, *options)).manifest)
    assert len(relay.prompt()) < 2000
    request = (await relay.preview(f"!api go {arguments}")).request
    return (
        request
        and f"{request.url.removeprefix('https://api.example')} {request.body.decode()}".strip()
    )
