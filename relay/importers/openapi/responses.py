"""What an operation's success responses declare: a media type to ask for, and headers."""

import re

from relay.importers.openapi.document import Document, Json, Operation, mapping, sequence
from relay.manifest.model import body_kind

_MEDIA_TYPE = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+*-]+( *;[ -~]*)?", re.ASCII)
_TRANSPORT = re.compile(
    r"accept-ranges|access-control-.*|age|alt-svc|authorization|cache-control|connection|date"
    r"|content-(encoding|length|security-policy|type)|expires|keep-alive|pragma|referrer-policy"
    r"|server|set-cookie|strict-transport-security|trailer|transfer-encoding|vary|via"
    r"|www-authenticate|x-(content-type-options|frame-options|powered-by|xss-protection)"
)
_RATE_LIMIT = re.compile(r"retry-after|.*rate-?limit.*")
_PAGING = re.compile(
    r"link|(x-)?(pagination.*|((next|prev|previous|current|last|per|total)-?)?pages?"
    r"|page-?(count|size)|total(-count)?|has-?more)"
)


class Responses:
    def __init__(self, document: Document, operation: Operation) -> None:
        self._document, self._operation = document, operation
        declared = document.resolve_or_warn(operation.own.get("responses"))
        successes = [node for status, node in declared.items() if status.startswith("2")]
        # `default` describes the errors, unless nothing else describes a success.
        if not any(status.startswith(("2", "3")) for status in declared):
            successes = [declared.get("default")]
        self._successes = list(map(document.resolve_or_warn, successes))

    def accept(self) -> str | None:
        """The value for `Accept`: the best type of each success response."""
        if self._document.is_swagger:
            offers = [self._produced()]
        else:
            offers = [list(mapping(success.get("content"))) for success in self._successes]
        usable = [list(filter(_MEDIA_TYPE.fullmatch, offer)) for offer in offers]
        best = dict.fromkeys(min(offer, key=_rank) for offer in usable if offer)
        return ", ".join(sorted(best, key=_rank)) or None

    def headers(self) -> list[str]:
        """Those that say something about the result."""
        names = {name.lower(): name for one in self._successes for name in _headers(one)}
        return [
            name
            for lower, name in names.items()
            if name and not any(k.fullmatch(lower) for k in (_TRANSPORT, _RATE_LIMIT, _PAGING))
        ]

    def is_paged_by_link(self) -> bool:
        return self._operation.method == "GET" and any(
            "link" in map(str.lower, _headers(success)) and self._is_list(success)
            for success in self._successes
        )

    def _produced(self) -> list[str]:
        declared = self._operation.own.get("produces", self._document.root.get("produces"))
        produces = list(map(str, sequence(declared)))
        # `produces` also covers the errors, which is all that JSON means beside a file.
        if any(mapping(one.get("schema")).get("type") == "file" for one in self._successes):
            return [name for name in produces if body_kind(name) != "json"]
        return produces

    def _is_list(self, success: Json) -> bool:
        bodies = [success, *map(mapping, mapping(success.get("content")).values())]
        schemas = (self._document.resolve_or_warn(body.get("schema")) for body in bodies)
        return any(schema.get("type") == "array" for schema in schemas)


def _headers(response: Json) -> list[str]:
    return list(mapping(response.get("headers")))


def _rank(media_type: str) -> int:
    """JSON first, then other text that a model can read, and last a page or a stream."""
    plain = media_type.partition(";")[0].strip().lower()
    if plain == "application/json":
        return 0
    if body_kind(plain) == "json" or plain == "text/json":
        return 1
    if plain in ("text/html", "text/event-stream"):
        return 3
    return 2 if plain.startswith("text/") or plain.endswith(("xml", "yaml")) else 4
