"""Puts the manifest together, and says what was left out."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl

from relay.errors import RelayError
from relay.importers.openapi import swagger, wording
from relay.importers.openapi.arguments import Arguments
from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    Operation,
    mapping,
    sequence,
)
from relay.importers.openapi.lookups import add_lookups
from relay.importers.openapi.paths import endpoint_of, plain_template
from relay.importers.openapi.responses import Responses
from relay.importers.openapi.schemas import Schemas
from relay.importers.openapi.security import choose_auth, is_credential, relax_tokens
from relay.importers.openapi.servers import Servers
from relay.manifest.model import RESERVED_NAMES, Command
from relay.manifest.schemas import reachable
from relay.manifest.source import Finding
from relay.names import fold, suggestion
from relay.wording import worded

_DESTROYS = {"delete", "destroy", "drop", "purge", "remove", "revoke"}
_CHANGES = {"add", "cancel", "create", "logout", "reset", "save", "send", "set", "update"}


@dataclass(frozen=True)
class Imported:
    manifest: Json
    skipped: list[tuple[str, str]]
    """Each operation that was left out, with the reason."""
    notes: list[str]


def import_document(
    document: Document,
    faults_in: Callable[[Json], Iterable[Finding]],
    *,
    origin: str | None = None,
    name: str | None = None,
    api_url: str | None = None,
    only: Sequence[str] = (),
) -> Imported:
    everything = list(document.operations())
    # Named before any is left out, so that `only` cannot change a name.
    chosen = selected(dict(zip(wording.command_names(everything), everything, strict=True)), only)
    servers, schemas = Servers(document, origin, api_url), Schemas(document)
    try:
        auth, notes = choose_auth(document, list(chosen.values()))
    except InexpressibleError as error:
        auth, notes = None, [f"There is no `auth`, since {error}."]
    commands, skipped = [], [] if only else list(document.unreadable)
    for command_name, operation in chosen.items():
        try:
            command = _command(command_name, operation, document, schemas, auth)
        except InexpressibleError as error:
            skipped.append((str(operation), str(error)))
        except RecursionError:
            skipped.append((str(operation), "its schemas are nested too deeply"))
        else:
            commands.append(command | ({"apiURL": url} if (url := servers.of(operation)) else {}))

    info = document.resolve_or_warn(document.root.get("info"))
    title = wording.summary(info.get("title"))
    guessed = wording.plugin_name(title, servers.main)
    head = {
        "name": name or (f"{guessed}-api" if guessed in RESERVED_NAMES else guessed),
        "description": wording.summary(info.get("summary") or info.get("description")) or title,
        "apiURL": servers.main,
        "settings": list(servers.settings.values()),
        "auth": auth,
    }
    defs = schemas.definitions()

    def assembled(kept: list[Json]) -> Json:
        shared = {name: defs[name] for name in sorted(reachable(kept, defs))}
        whole = {k: v for k, v in (head | {"commands": kept, "$defs": shared}).items() if v}
        # The validator takes plain JSON, which YAML's numbers are not.
        return mapping(json.loads(json.dumps(whole)))

    faulty = faulty_commands(faults_in(assembled(commands)), name, api_url) if commands else {}
    skipped += [(str(chosen[commands[index]["name"]]), why) for index, why in faulty.items()]
    kept = [command for index, command in enumerate(commands) if index not in faulty]
    if not kept:
        reasons = "".join(f"\n{operation}: {why}" for operation, why in skipped[:20])
        raise RelayError(f"The document has no operation that can be imported.{reasons}")
    add_lookups(kept, chosen, document)
    if auth:
        notes += relax_tokens(kept, everything, document)
    if mapping(document.root.get("webhooks")):
        notes.append("Webhooks are left out: they are calls that the API makes.")
    return Imported(assembled(kept), skipped, notes + sorted(document.warnings))


def faulty_commands(
    findings: Iterable[Finding], name: str | None, api_url: str | None
) -> dict[int, str]:
    """A fault outside the commands stops the import. `name` and `api_url` are the user's own."""
    faulty: dict[int, str] = {}
    for location, message in findings:
        if location == ("name",) and name:
            example = "-".join(wording.words(name))[:100].rstrip("-")
            if example in ("", *RESERVED_NAMES):
                example = "my-api"
            raise RelayError(f"{message} Choose a name such as `{example}`.")
        if location == ("apiURL",) and not api_url:
            how = worded(terminal="add --api-url https://HOST", page="fill in the API address.")
            raise RelayError(f"{message} To replace that address, {how}")
        if location[:1] != ("commands",) or len(location) < 2:
            raise RelayError(f"The document cannot be imported. {message}")
        faulty.setdefault(int(location[1]), message.rstrip("."))
    return faulty


def selected(named: dict[str, Operation], only: Sequence[str]) -> dict[str, Operation]:
    def labels(name: str, operation: Operation) -> list[str]:
        own = [operation.own.get("operationId"), *sequence(operation.own.get("tags"))]
        return [name, operation.path, *(str(label) for label in own if label)]

    def matches(wanted: str, label: str) -> bool:
        return fnmatchcase(fold(label), fold(wanted)) or (
            wanted.startswith("/") and f"{label}/".startswith(f"{wanted.rstrip('/')}/")
        )

    all_labels = {name: labels(name, operation) for name, operation in named.items()}
    kept: set[str] = set()
    for wanted in filter(None, (part.strip() for entry in only for part in entry.split(","))):
        hits = {
            name for name, own in all_labels.items() if any(matches(wanted, one) for one in own)
        }
        if not hits:
            known = dict.fromkeys(
                label for own in all_labels.values() for label in own[:1:-1] + own[:1]
            )
            raise RelayError(
                f"No tag, path or name is `{wanted}`; {suggestion(wanted, list(known))}"
            )
        kept |= hits
    return {name: operation for name, operation in named.items() if name in kept or not only}


def _command(
    name: str, operation: Operation, document: Document, schemas: Schemas, auth: Json | None
) -> Json:
    own, parameters = operation.own, document.parameters(operation)
    if document.is_swagger:
        parameters, body = swagger.upgraded(parameters, own, document.root)
    else:
        body = document.resolve(own.get("requestBody"))
    named = {str(parameter.get("name")): parameter for parameter in parameters}
    template, wide = plain_template(operation.path)
    endpoint, in_query = endpoint_of(template, named)
    fixed = dict(parse_qsl(endpoint.partition("?")[2], keep_blank_values=True))
    parameters = [
        p for p in parameters if p.get("in") != "query" or str(p.get("name")) not in fixed
    ]
    for wire, placeholder in in_query.items():
        declared = named.get(placeholder, {})
        parameters = [p for p in parameters if p is not declared]
        parameters.append({**declared, "name": wire, "in": "query"})

    arguments = Arguments(document, schemas, operation.method, endpoint)
    arguments.add_parameters([p for p in parameters if not is_credential(p, auth)], wide)
    body_field = arguments.add_body(body)
    responses = Responses(document, operation)
    if accept := responses.accept():
        arguments.add_constant_header("Accept", accept)
    headers = responses.headers()
    command = {
        "name": name,
        "description": _description(own),
        "method": operation.method,
        "endpoint": endpoint,
        "effect": _effect(name, operation),
        "body": None if body_field == "json" else body_field,
        "args": arguments.items(),
        "response": {"headers": headers} if headers else None,
        "pagination": {"type": "link"} if responses.is_paged_by_link() else None,
    }
    return {key: value for key, value in command.items() if value or key == "endpoint"}


def _description(own: Json) -> str:
    text = wording.summary(own.get("summary")) or wording.summary(own.get("description"))
    # A command's name is ASCII, so an id in another script would otherwise be lost.
    given = wording.summary(own.get("operationId"))
    return text or ("" if given.isascii() else given)


def _effect(name: str, operation: Operation) -> str:
    """A name can make an effect stronger. Only a plain search makes it weaker."""
    usual = Command(method=operation.method).effect
    # The verb is the first word of the name, or the last of the path.
    last = wording.words(operation.path.rpartition("/")[2].partition("{")[0])[-1:]
    verbs = {name.partition("-")[0], *last}
    if verbs & _DESTROYS:
        return "destructive"
    if verbs & _CHANGES:
        return "write" if usual == "read" else usual
    ends_in_search = operation.path.rstrip("/").lower().endswith("/search")
    saves = re.search("(?i)saved|stored", operation.path)
    is_search = operation.method == "POST" and ends_in_search and "search" in name and not saves
    return "read" if is_search or operation.method in ("QUERY", "OPTIONS") else usual
