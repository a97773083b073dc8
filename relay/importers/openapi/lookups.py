"""Which read supplies an argument's values, where the document shows it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from relay.importers.openapi import wording
from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    Operation,
    mapping,
    sequence,
)


def add_lookups(
    commands: list[Json], operations: Mapping[str, Operation], document: Document
) -> None:
    """`operations` are by the name of their command."""
    reads = [one["name"] for one in commands if one["effect"] == "read" and one["method"] == "GET"]
    by_path = {operations[name].path.rstrip("/"): name for name in reads}
    linked = {key: name for name in reads for key in _links(operations[name], document)}
    for command in commands:
        operation = operations[command["name"]]
        for argument in command.get("args", ()):
            wire = argument.get("wire", argument["name"])
            source = linked.get((str(operation.own.get("operationId")), wire))
            # `/things/{id}` takes what `GET /things` lists, if the items have such a field.
            parent, is_in_path, _ = operation.path.partition(f"/{{{wire}}}")
            listing = by_path.get(parent) if is_in_path else None
            if not source and listing and _lists(wire, operations[listing], document):
                source = listing
            if source and source != command["name"]:
                argument["from"] = source


def _success(operation: Operation, document: Document) -> Json:
    with suppress(InexpressibleError):
        return document.resolve(mapping(operation.own.get("responses")).get("200"))
    return {}


def _links(operation: Operation, document: Document) -> Iterator[tuple[str, str]]:
    """Each operation id and parameter that OpenAPI's `links` fill from this reply."""
    for node in mapping(_success(operation, document).get("links")).values():
        with suppress(InexpressibleError):
            link = document.resolve(node)
            for name, value in mapping(link.get("parameters")).items():
                if link.get("operationId") and str(value).startswith("$response.body"):
                    yield str(link["operationId"]), re.sub(r"^(path|query)\.", "", name)


def _lists(wire: str, operation: Operation, document: Document) -> bool:
    """Whether its items have a field that the parameter is, or ends in: `id` for `petId`."""
    success = _success(operation, document)
    bodies = [success, *map(mapping, mapping(success.get("content")).values())]
    wanted = {wire, "_".join(wording.words(wire)[-1:])}
    with suppress(InexpressibleError):
        for body in bodies:
            schema = document.resolve(body.get("schema"))
            for node in (schema, *map(document.resolve, _fields(schema, document).values())):
                if not wanted.isdisjoint(_fields(document.resolve(node.get("items")), document)):
                    return True
    return False


def _fields(schema: Json, document: Document) -> Json:
    parts = (schema, *map(document.resolve, sequence(schema.get("allOf"))))
    return {key: one for part in parts for key, one in mapping(part.get("properties")).items()}
