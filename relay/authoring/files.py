"""Writes manifests to disk."""

import os
from pathlib import Path
from typing import Any

from relay.authoring.formatting import dumps
from relay.errors import RelayError
from relay.files import bundled_folder
from relay.loader.loading import faults_in


def starter(name: str, api_url: str) -> dict[str, Any]:
    """A manifest that passes `check` and `test` as it is, and shows the usual fields."""
    find = {
        "name": "search",
        "description": "Find items by their title",
        "method": "GET",
        "endpoint": "/items",
        "args": [
            {"name": "query", "description": "words to look for", "required": True, "wire": "q"}
        ],
        "response": {"select": "items[].{id: id, title: title}", "empty": "Nothing matches."},
        "examples": [
            {
                "ask": "Do we have anything about tea?",
                "call": f'!{name} search query="tea"',
                "request": "GET /items?q=tea",
                "reply": {"items": [{"id": 7, "title": "Green tea", "etag": "c0ffee"}]},
                "result": "Green tea",
            }
        ],
    }
    manifest = {
        "name": name,
        "description": "What it is for",
        "apiURL": api_url,
        "commands": [find],
    }
    for _, message in faults_in(manifest):
        raise RelayError(message)
    return manifest


def write_manifest(manifest: dict[str, Any], path: Path, *, force: bool) -> None:
    schema = (bundled_folder("schemas") / "manifest.schema.json").resolve().as_uri()
    content = (dumps({"$schema": schema, **manifest}) + "\n").encode(errors="replace")
    partial = path.parent / f".{path.name}.partial"
    try:
        # What is there may have been edited by hand.
        if not force and path.exists() and path.read_bytes() not in (b"", content):
            raise RelayError(f"{path} exists; choose another name with -o, or pass --force.")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        os.replace(partial, path)
    except OSError as error:
        raise RelayError(f"{path} cannot be written: {error.strerror}.") from None
