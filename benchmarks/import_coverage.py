"""Imports API descriptions, and makes a call to every operation with every argument.

An operation counts if its request carries each parameter and body field that the document
declares. What is declared is read here afresh, not through the importer. Nothing is sent.

Usage: benchmarks/run import_coverage FILE...
"""

import asyncio
import itertools
import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hypothesis import find, settings
from hypothesis import strategies as st

from relay import Call, Limits, Relay, Request
from relay.importers.importer import Importer
from relay.importers.openapi.document import Document, Operation, read_document
from relay.manifest.schemas import Shape

SAMPLES = {"date-time": "2027-01-15T00:00:00Z", "date": "2027-01-15", "file": "some content"}
PATTERNS: dict[tuple[str, int], str] = {}


def candidates(shape: Shape, depth: int = 0) -> Any:
    """Values that may fit; the caller keeps the first that does."""
    yield from (choice for choice in shape.choices if choice is not None)
    for form in shape.get("anyOf") or () if depth < 12 else ():
        rest = [
            {k: v for k, v in p.items() if k in ("properties", "required")} for p in shape.parts[:1]
        ]
        yield from candidates(Shape({"allOf": [form, *rest]}, shape.defs), depth + 1)
    if shape.get("format") in SAMPLES:
        yield SAMPLES[shape.get("format")]
    length = shape.get("minLength") or 1
    if pattern := shape.get("pattern"):
        if (pattern, length) not in PATTERNS:
            strategy = st.from_regex(
                pattern, alphabet=st.characters(min_codepoint=32, max_codepoint=122)
            )
            PATTERNS[pattern, length] = find(
                strategy,
                lambda s: len(s) >= length and s.strip("./ "),
                settings=settings(database=None),
            )
        yield PATTERNS[pattern, length]
    if "array" in shape.types and depth < 12:
        yield [sample(shape.item, depth + 1)] * (shape.get("minItems") or 1)
    if ("object" in shape.types or shape.get("properties")) and depth < 12:
        own = [shape.schema, *(p for p in shape.parts if p not in (shape.get("anyOf") or ()))]
        names = [name for part in own for name in part.get("required", ())]
        names = names or list(shape.get("properties") or ())[:1]
        yield {name: sample(shape.member(name), depth + 1) for name in names} or {"k": "v"}
        yield {"k": sample(Shape(shape.get("additionalProperties") or {}, shape.defs), depth + 1)}
    yield from ("x" * length, shape.get("minimum") or 1, shape.get("maximum"), 2, True, {}, [])


def sample(shape: Shape, depth: int = 0) -> Any:
    fitting = (
        v
        for v in itertools.islice(candidates(shape, depth), 80)
        if v is not None and shape.validator.is_valid(v)
    )
    return next(fitting, None)


def missing(document: Document, operation: Operation, request: Request) -> list[str]:
    headers = {name.lower(): value for name, value in request.headers.items()}
    body = unquote(request.body.decode(errors="replace"))
    places = {
        "query": unquote(request.url.partition("?")[2]),
        "cookie": headers.get("cookie", ""),
        "formData": body,
    }
    schemas = [
        document.resolve(c).get("schema")
        for c in document.resolve(operation.own.get("requestBody")).get("content", {}).values()
    ]
    absent = ["a path value"] if "{" in request.url else []
    for parameter in document.parameters(operation):
        name, place = parameter["name"], parameter["in"]
        exploded = document.resolve(parameter.get("schema")).get("type") == "object"
        if place == "body":
            schemas.append(parameter["schema"])
        elif (place == "header" and name.lower() not in (*headers, "accept", "content-type")) or (
            place in places and name not in places[place] and not exploded
        ):
            absent.append(name)
    if schemas and not request.body:
        absent.append("the body")
    members = document.resolve(schemas[0]).get("properties", {}) if schemas else {}
    return absent + [
        n for n, m in members.items() if n not in body and not document.resolve(m).get("readOnly")
    ]


async def check(path: Path) -> tuple[int, int]:
    imported = await Importer(Limits(), name="api", api_url="https://api.example").from_source(
        str(path)
    )
    document = Document(read_document(path.read_bytes(), path.name, Limits()), path.name)
    skipped = dict(imported.skipped)
    operations = [op for op in document.operations() if str(op) not in skipped]
    manifest = json.loads(json.dumps(imported.manifest))
    auth = manifest.get("auth")
    secret = {"username": "u"} if auth and auth["type"] == "basic" else {"token": "stand-in"}
    relay = Relay.load(manifest, secrets={"api": secret} if auth else None)
    problems = [f"{operation}: {reason}" for operation, reason in skipped.items()]
    for operation, entry in zip(operations, relay.engine.catalog, strict=True):
        values = {p.name: sample(p.shape) for p in entry.parameters.values()}
        result = await relay.preview(str(Call("api", entry.name, values)))
        if not result.request:
            problems.append(f"{operation}: {result.text.splitlines()[0]}")
        elif absent := missing(document, operation, result.request):
            problems.append(f"{operation}: lacks {', '.join(absent)}")
    total = len(operations) + len(skipped)
    print(f"{path.name}: {len(operations)} of {total} imported, {total - len(problems)} complete")
    for problem in problems:
        print(f"  {problem[:200]}")
    return total - len(problems), total


if __name__ == "__main__":
    counts = [asyncio.run(check(Path(name))) for name in sys.argv[1:]]
    print(f"In all: {sum(good for good, _ in counts)} of {sum(total for _, total in counts)}")
