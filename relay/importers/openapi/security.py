"""Which of a document's ways to sign in becomes the manifest's `auth`."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    Operation,
    mapping,
    sequence,
)
from relay.text import listed

_PREFIX = re.compile(
    r"""(?i)(?:prefix|prepend)\w*[^"'`]{0,30}["'`](\w+)|\b(Bearer|Token|Bot) +[<{\[]"""
)
_TOKENS = ("token", "access_token")
_FEW = 10


def choose_auth(
    document: Document, operations: Sequence[Operation]
) -> tuple[Json | None, list[str]]:
    """The `auth` field, and what the person importing should know about it."""
    root = document.root
    components = document.resolve_or_warn(root.get("components"))
    declared = document.resolve(
        root.get("securityDefinitions") or components.get("securitySchemes")
    )
    schemes = {name: document.resolve_or_warn(node) for name, node in declared.items()}
    usable = {name: auth for name, scheme in schemes.items() if (auth := _auth(scheme))}
    demands = [
        list(map(mapping, sequence(operation.own.get("security", root.get("security")))))
        for operation in operations
    ]
    if not usable:
        if any(map(_takes_authorization, operations)):
            return {"type": "apiKey", "name": "Authorization", "optional": True}, []
        if schemes:
            return None, [f"There is no `auth`, as `{', '.join(schemes)}` cannot be sent."]
        # Many documents say nothing of a sign-in that their API has. Unused, this costs nothing.
        note = "No sign-in is declared. If you supply a token, it is sent as a bearer token."
        return {"type": "bearer", "optional": True}, [note]

    def meets(name: str, demand: list[Json]) -> bool:
        """Whether one alternative needs this credential and no other."""
        return any(way and all(usable.get(one) == usable[name] for one in way) for way in demand)

    needs = [demand for demand in demands if demand and {} not in demand]
    uses = Counter(name for demand in demands for way in demand for name in way)

    def preference(name: str) -> tuple[int, ...]:
        met = (sum(meets(name, demand) for demand in some) for some in (needs, demands))
        return *(-count for count in met), -uses[name], _rank(usable[name])

    name = min(usable, key=preference)
    auth, notes = dict(usable[name]), []
    if len(needs) < len(demands):
        auth["optional"] = True
    if schemes[name].get("type") in ("oauth2", "openIdConnect"):
        notes.append(
            "The API uses OAuth2: get an access token yourself, and supply it as the token."
        )
    if "prefix" in auth:
        notes.append(
            f"The key is sent after `{auth['prefix'].strip()}`, from the description of `{name}`. "
            "If that is wrong, change `auth.prefix`."
        )
    unmet = {
        str(operation): demand
        for operation, demand in zip(operations, demands, strict=True)
        if demand and {} not in demand and not meets(name, demand)
    }
    if unmet:
        ways = dict.fromkeys(" with ".join(way) for demand in unmet.values() for way in demand)
        notes.append(
            f"Only `{name}` is sent, which is not enough for {listed(list(unmet), 5)}. "
            f"The document asks there for {' or '.join(ways)}."
        )
    return auth, notes


def is_credential(parameter: Json, auth: Json | None) -> bool:
    """Whether the parameter is the one that `auth` fills."""
    if auth is None or parameter.get("in") != auth.get("in"):
        return False
    name, own = str(parameter.get("name")), str(auth.get("name"))
    return name == own or (auth.get("in") == "header" and name.lower() == own.lower())


def relax_tokens(
    commands: list[Json], operations: Sequence[Operation], document: Document
) -> list[str]:
    """Some APIs repeat their token as a parameter throughout. A model must not have to give it.

    The argument stays, and is sent if a call gives it. Returns notes.
    """
    counts: Counter[str] = Counter()
    for operation in operations:
        with suppress(InexpressibleError):
            counts.update({str(one.get("name")) for one in document.parameters(operation)})
    names = [name for name in _TOKENS if counts[name] > max(len(operations) / 2, _FEW)]
    for command in commands:
        for argument in command.get("args", ()):
            if argument["name"] in names:
                argument.pop("required", None)
    return [
        f"Most operations take `{name}` beside the sign-in, so it is optional." for name in names
    ]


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
    return any(is_credential(one, {"in": "header", "name": "Authorization"}) for one in parameters)
