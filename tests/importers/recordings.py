"""Builds small Postman collections and HAR files, and imports recordings."""

import json
from types import SimpleNamespace

from relay import Relay
from tests.support.commands import succeed

URL = "https://api.example"


def collection(*items, **fields):
    schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
    return {"info": {"name": "Shop", "schema": schema}, "item": list(items), **fields}


def item(url=f"{URL}/x", method="GET", name="Go", **fields):
    return {"name": name, "request": {"method": method, "url": url, **fields}}


def keyed(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def har(*entries):
    return {"log": {"version": "1.2", "entries": list(entries)}}


def entry(url, method="GET", headers=None, posted=None, gives="application/json", reply="", **more):
    named = [{"name": name, "value": value} for name, value in (headers or {}).items()]
    request = {"method": method, "url": url, "headers": named, "postData": posted}
    return {"request": request, "response": {"content": {"mimeType": gives, "text": reply}}, **more}


async def imported(recording, *options):
    text = recording if isinstance(recording, str) else json.dumps(recording)
    done = await succeed("import", "-", "--name", "api", *options, stdin=text)
    manifest = json.loads(done.out)
    return SimpleNamespace(
        manifest=manifest, commands=manifest["commands"], notes=done.err, all=done.out + done.err
    )


async def request_of(recording, arguments=""):
    """What the first command would send."""
    found = await imported(recording)
    result = await Relay.load(found.manifest).preview(
        f"!api {found.commands[0]['name']} {arguments}"
    )
    assert result.request, result.text
    return result.request
