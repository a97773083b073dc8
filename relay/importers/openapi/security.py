"""Which of a document's ways to sign in becomes the manifest's `auth`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    Operation,
    mapping,
    sequence,
)
from relay.manifest.model import CERTIFICATE, CLIENT_NAMES, SECRET_NAMES
from relay.text import listed

_PREFIX = re.compile(
    r"""(?i)(?:prefix|prepend)\w*[^"'`]{0,30}["'`](\w+)|\b(Bearer|Token|Bot) +[<{\[]"""
)
_TOKENS = ("token", "access_token")
_FEW = 10
_MOST_AT_ONCE = 9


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

    def meets(names: Sequence[str], demand: list[Json]) -> bool:
        """Whether one alternative needs no credential but these."""
        sent = [usable[name] for name in names]
        return any(way and all(usable.get(one) in sent for one in way) for way in demand)

    needs = [demand for demand in demands if demand and {} not in demand]
    uses = Counter(name for demand in demands for way in demand for name in way)

    def preference(names: tuple[str, ...]) -> tuple[int, ...]:
        needed, offered = (sum(meets(names, one) for one in some) for some in (needs, demands))
        return -needed, len(names), -offered, -uses[names[0]], _rank(usable[names[0]])

    ways = dict.fromkeys(tuple(way) for demand in needs for way in demand if len(way) > 1)
    choices: list[tuple[str, ...]] = [(name,) for name in usable]
    choices += (order for way in list(ways)[:_FEW] for order in _orders(way, usable))
    chosen = name, *others = min(choices, key=preference)
    auth, notes = dict(usable[name]), []
    if others:
        # A key that only some operations want must not hold up the rest.
        is_enough = any(meets([name], demand) for demand in needs)
        auth["also"] = [_key(other, usable[other], optional=is_enough) for other in others]
        secrets = (
            f"`{n}` is `{key['secret']}`" for n, key in zip(others, auth["also"], strict=True)
        )
        main = "the username and password" if auth["type"] == "basic" else "`token`"
        notes.append(
            f"Of the secrets, the document's `{name}` is {main}, and {', '.join(secrets)}."
        )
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
        if demand and {} not in demand and not meets(chosen, demand)
    }
    if unmet:
        sent = "` with `".join(chosen)
        asked = dict.fromkeys(" with ".join(way) for demand in unmet.values() for way in demand)
        notes.append(
            f"Only `{sent}` is sent, which is not enough for {listed(list(unmet), 5)}. "
            f"The document asks there for {' or '.join(asked)}."
        )
    return auth, notes


def is_credential(parameter: Json, auth: Json | None) -> bool:
    """Whether `auth` fills the parameter."""
    if auth and any(is_credential(parameter, key) for key in auth.get("also", ())):
        return True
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


def _orders(way: tuple[str, ...], usable: dict[str, Json]) -> Iterator[tuple[str, ...]]:
    """The schemes of one alternative, with each in front that can be the main credential."""
    if len(way) > _MOST_AT_ONCE or not usable.keys() >= set(way):
        return
    places = {(usable[n].get("in", "header"), _header_or_name(usable[n])) for n in way}
    if len(places) < len(way) or len(set(map(secret_name, way))) < len(way):
        return
    for name in way:
        others = [other for other in way if other != name]
        if all(usable[other]["type"] == "apiKey" for other in others):
            yield name, *others


def _header_or_name(auth: Json) -> str:
    return str(auth.get("name", "Authorization")).lower()


def _key(scheme: str, auth: Json, *, optional: bool) -> Json:
    placement = {field: value for field, value in auth.items() if field != "type"}
    return {"secret": secret_name(scheme), **placement} | ({"optional": True} if optional else {})


def secret_name(scheme: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", scheme).lower())
    name = "_".join(words)[:50]
    is_free = name[:1].isalpha() and name not in (*SECRET_NAMES, *CLIENT_NAMES, CERTIFICATE)
    return name if is_free else f"api_{name or 'key'}"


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
