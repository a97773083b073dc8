"""Makes one command from the samples of one call."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from relay.importers.openapi import wording
from relay.importers.openapi.document import InexpressibleError, Json
from relay.importers.recorded.bodies import RecordedBody, members_of, schema_of
from relay.importers.recorded.request import FILE, FORM, Pairs
from relay.importers.recorded.samples import Sample
from relay.importers.recorded.screening import VERSION, Screen
from relay.manifest.model import PLACEHOLDER, Command, body_kind

_MEDIA_TYPE = re.compile(
    r"(?i)(\*|application|text|image|audio|video|multipart)/[a-z0-9*.+-]{1,80}"
    r"( *; *(charset=[\w-]{1,12}|(q|v|version|api-version)=[\d.]{1,6}|odata[.a-z]*=[a-z]+))*"
)
_BINARY = re.compile(r"(?i)image/|audio/|video/|application/(octet-stream|pdf|g?zip)")
_USUAL_TYPES = {"json": "application/json", "form": FORM}
_MOST_ARGUMENTS = 300


def command_of(name: str, samples: Sequence[Sample], screen: Screen) -> tuple[Json, list[str]]:
    """The command, and notes on it."""
    first = samples[0]
    headers = _headers(samples)
    body, in_body, notes = _body(samples, headers, screen)
    fields = [{"wire": one, "in": "path"} for one in PLACEHOLDER.findall(first.endpoint)]
    fields += _repeatable([sample.query for sample in samples], "query")
    fields += [{"in": "body"} | one for one in in_body]
    for header, values in headers.items():
        if len(set(values)) == 1 and _is_constant(header, values[0], screen):
            fields.append({"wire": header, "in": "header", "const": values[0]})
        else:
            fields.append({"wire": header, "in": "header"})
    if len(fields) > _MOST_ARGUMENTS:
        raise InexpressibleError(f"it has more than {_MOST_ARGUMENTS} fields")
    names = wording.argument_names([(one.get("name", one["wire"]), one["in"]) for one in fields])
    usual = Command(method=first.method).usual_place
    command = {
        "name": name,
        "description": first.title or f"{first.method} {first.endpoint}",
        "method": first.method,
        "endpoint": first.endpoint,
        "body": body,
        "args": [_argument(*named, usual) for named in zip(names, fields, strict=True)],
    }
    return {key: value for key, value in command.items() if value}, notes


def _argument(name: str, field: Json, usual_place: str) -> Json:
    argument = {"name": name} | field | {"name": name}
    if field["wire"] == name:
        del argument["wire"]
    if field["in"] in (usual_place, "path"):
        del argument["in"]
    return argument


def _headers(samples: Sequence[Sample]) -> dict[str, list[str]]:
    spellings = {"content-type": "Content-Type"}
    headers: dict[str, list[str]] = {}
    for name, value in (pair for sample in samples for pair in sample.headers):
        if (name.lower(), value) != ("accept", "*/*"):
            headers.setdefault(spellings.setdefault(name.lower(), name), []).append(value)
    return headers


def _is_constant(header: str, value: str, screen: Screen) -> bool:
    """Only values of a form too narrow to hold a credential are copied."""
    if len(value) > 300 or screen.holds_secret(value):
        return False
    if header.lower() in ("accept", "content-type"):
        return all(
            _MEDIA_TYPE.fullmatch(one.strip()) and screen.passes(re.sub(r"[*+;=]", " ", one))
            for one in value.split(",")
        )
    return value == "XMLHttpRequest" or (
        "version" in header.lower() and bool(VERSION.fullmatch(value))
    )


def _repeatable(samples: list[Pairs], place: str) -> Iterator[Json]:
    """Text is sent as it is written, so a number needs no type of its own."""
    repeated = {
        n for pairs in samples for n, count in Counter(n for n, _ in pairs).items() if count > 1
    }
    files = {name for pairs in samples for name, value in pairs if value == FILE}
    for name in dict.fromkeys(name for pairs in samples for name, _ in pairs):
        value: Json = {"type": "file"} if name in files else {}
        if name in repeated or name.endswith("[]"):
            value = {"type": "array", "items": value or {"type": "string"}}
        yield {"wire": name, "in": place} | value


def _body(
    samples: Sequence[Sample], headers: dict[str, list[str]], screen: Screen
) -> tuple[str | None, list[Json], list[str]]:
    """The `body` field, its arguments, and notes. A usual `Content-Type` leaves `headers`."""
    bodies = [sample.body for sample in samples if sample.body]
    if not bodies:
        return None, [], []
    kind, media_type = bodies[0].kind, headers.get("Content-Type", [""])[0]
    are_named = all(screen.passes(name) for body in bodies for name, _ in body.fields)
    if kind != "multipart" and body_kind(media_type) == "multipart":
        raise InexpressibleError("the parts of its form were not recorded")
    if kind == "multipart" and not are_named:
        raise InexpressibleError("the name of a form part could be a credential")
    is_usual = kind == "multipart" or media_type.lower() in ("", _USUAL_TYPES.get(kind))
    if is_usual and are_named:
        headers.pop("Content-Type", None)
    if kind == "json":
        return _json_body(bodies, samples[0].graphql[0], media_type, screen)
    if kind != "raw" and are_named:
        return kind, list(_repeatable([body.fields for body in bodies], "body")), []
    whole: Json = {"name": "body", "wire": "", "required": True}
    if _BINARY.match(media_type) or any(body.value == FILE for body in bodies):
        whole |= {"name": "file", "type": "file"}
    own = media_type.partition(";")[0].strip()
    if body_kind(own) != "raw" or "*" in own or not _is_constant("content-type", own, screen):
        own = "application/octet-stream"
    if own == media_type:
        del headers["Content-Type"]
    return own, [whole], ["The whole body is one argument; describe what it must hold"]


def _json_body(
    bodies: list[RecordedBody], graphql: str, media_type: str, screen: Screen
) -> tuple[str | None, list[Json], list[str]]:
    values, notes = [body.value for body in bodies], []
    if media_type.lower().startswith(FORM):
        notes.append(
            "JSON is labelled as a form, as recorded; if it is refused, fix `Content-Type`"
        )
    if all(value == {} for value in values):
        return "json", [], notes
    members = members_of(values, screen)
    if not members or any(name.startswith("/") for name in members):
        whole = {"name": "body", "wire": "", "required": True} | _typed(values, screen)
        return None, [whole], [*notes, "The whole body is one argument; describe what it must hold"]
    fields: list[Json] = []
    for name, own in members.items():
        variables = members_of(own, screen) if graphql and name == "variables" else {}
        if graphql and name in ("query", "operationName") and _is_part_of(own, graphql):
            fields.append({"wire": name, "const": own[0]})
        elif variables and all(map(str.isidentifier, variables)):
            for key, given in variables.items():
                fields.append({"name": key, "wire": f"/variables/{key}"} | _typed(given, screen))
        else:
            fields.append({"wire": name} | _typed(own, screen))
    return None, fields, notes


def _is_part_of(values: list[object], document: str) -> bool:
    return all(
        value == values[0] and isinstance(value, str) and value in document for value in values
    )


def _typed(values: list[object], screen: Screen) -> Json:
    schema = schema_of(values, screen)
    if schema == {"type": "string"}:
        return {}
    return (
        schema
        if list(schema) == ["type"] and isinstance(schema["type"], str)
        else {"schema": schema}
    )
