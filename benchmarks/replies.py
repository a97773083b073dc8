"""Sets of API replies: the files of a folder, or the example replies in OpenAPI documents."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from relay import Limits
from relay.importers.openapi.yaml_reader import load_yaml

SHORTEST = 200


def minified(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def files_in(folder: Path) -> list[Any]:
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]


def examples_in(paths: list[Path], known: list[Any]) -> list[Any]:
    """Each once, without those that are `known` or shorter than a line or two."""
    found = {minified(value): value for path in paths for value in _examples(path)}
    seen = set(map(minified, known))
    return [
        value
        for text, value in found.items()
        if text not in seen and len(text) >= SHORTEST and isinstance(value, dict | list)
    ]


def documents_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.json"), *folder.glob("*.yaml")])


def _examples(path: Path) -> Iterator[Any]:
    text = path.read_text("utf-8")
    document = json.loads(text) if path.suffix == ".json" else load_yaml(text, path.name, Limits())

    def resolved(node: Any) -> Any:
        if not (isinstance(node, dict) and str(node.get("$ref")).startswith("#/")):
            return node
        target = document
        for step in node["$ref"].split("/")[1:]:
            target = target.get(step, {})
        return resolved(target)

    operations = (one for item in document["paths"].values() for one in item.values())
    for operation in (one for one in operations if isinstance(one, dict)):
        for status, response in operation.get("responses", {}).items():
            response = resolved(response) if str(status).startswith("2") else {}
            yield response.get("examples", {}).get("application/json")
            media = response.get("content", {}).get("application/json", {})
            named = (resolved(one).get("value") for one in media.get("examples", {}).values())
            for example in (media.get("example"), *named):
                yield _parsed(example)


def _parsed(example: Any) -> Any:
    try:
        return json.loads(example) if isinstance(example, str) else example
    except ValueError:
        return None
