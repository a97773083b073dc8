"""Which of a document's ways to sign in becomes the manifest's `auth`."""

import re
from collections import Counter
from collections.abc import Sequence

from relay.importers.openapi.document import Document, Json, Operation, mapping, sequence

_PREFIX = re.compile(
    r"""(?i)(?:prefix|prepend)\w*[^"'`]{0,30}["'`](\w+)|\b(Bearer|Token|Bot) +[<{\[]"""
)


def choose_auth(
    document: Document, operations: Sequence[Operation]
) -> tuple[Json | None, list[str]]:
    """The `auth` field, and what the person importing should know about it."""
    root = document.root
    declared = root.get("securityDefinitions") or mapping(root.get("components")).get(
        "securitySchemes"
    )
    schemes = {name: document.resolve(node) for name, node in mapping(declared).items()}
    usable = {name: auth for name, scheme in schemes.items() if (auth := _auth(scheme))}
    demands = [sequence(op.own.get("security", root.get("security"))) for op in operations]
    ways = [mapping(way) for demand in demands for way in demand]
    uses = Counter(name for way in ways for name in way)
    if not usable:
        if any(map(_takes_authorization, operations)):
            return {"type": "apiKey", "name": "Authorization", "optional": True}, []
        if schemes:
            return None, [f"There is no `auth`, as `{', '.join(schemes)}` cannot be sent."]
        # Many documents say nothing of a sign-in that their API has. Unused, this costs nothing.
        note = "No sign-in is declared. If you supply a token, it is sent as a bearer token."
        return {"type": "bearer", "optional": True}, [note]

    name = min(usable, key=lambda name: (-uses[name], _rank(usable[name])))
    auth, notes = usable[name], []
    if not all(demand and {} not in demand for demand in demands):
        auth["optional"] = True
    if schemes[name].get("type") in ("oauth2", "openIdConnect"):
        notes.append(
            "The API uses OAuth2: get an access token yourself, and supply it as the token."
        )
    if others := sorted({other for way in ways if name in way for other in way} - {name}):
        notes.append(f"Only `{name}` is sent, but some operations also need {', '.join(others)}.")
    return auth, notes


def _auth(scheme: Json) -> Json | None:
    kind, word = scheme.get("type"), str(scheme.get("scheme", "")).lower()
    if kind == "basic" or (kind, word) == ("http", "basic"):
        return {"type": "basic"}
    if kind in ("oauth2", "openIdConnect") or (kind, word) == ("http", "bearer"):
        return {"type": "bearer"}
    if kind != "apiKey" or scheme.get("in") not in ("header", "query", "cookie"):
        return None
    auth = {
        "type": "apiKey",
        "in": scheme["in"],
        "name": str(scheme.get("name") or "Authorization"),
    }
    # OpenAPI has no field for a prefix, so vendors put it in the description.
    hint = _PREFIX.search(str(scheme.get("description", ""))[:1000])
    if hint and auth["name"].lower() == "authorization":
        auth["prefix"] = f"{hint[1] or hint[2]} "
    return auth


def _rank(auth: Json) -> int:
    """A token in the usual header is the likeliest to work, and a password the worst to keep."""
    if auth["type"] == "bearer" or str(auth.get("name")).lower() == "authorization":
        return 0
    return ("header", "query", None, "cookie").index(auth.get("in")) + 1


def _takes_authorization(operation: Operation) -> bool:
    parameters = map(mapping, sequence(operation.own.get("parameters")))
    return any(str(parameter.get("name")).lower() == "authorization" for parameter in parameters)
