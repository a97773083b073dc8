"""A path template as an endpoint, and which of its values may span several segments."""

import re

from relay.importers.openapi.document import Json, truthy
from relay.manifest.model import PLACEHOLDER

_NAME = r"(?P<name>[^{}?&*+=:]+?)"
# RFC 6570's `{+a}` and `{a*}`, and the routers' `{*a}`, `{a+}`, `{a...}` and `{a:path}`.
_WIDE = (re.compile(rf"(?:\+|\*\*?){_NAME}\*?"), re.compile(rf"{_NAME}(?:[*+]|\.\.\.|:path)"))
# Google's `{a=shelves/*}`.
_BOUND = re.compile(rf"{_NAME}=(?P<segments>[^{{}}]*\*[^{{}}]*)")
_UNESCAPED = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
_OPTIONAL = r"(?:[?*]|\{0[,}])"
_INNER_GROUP = re.compile(rf"\((?P<negated>\?<?!)?(?P<inside>[^()]*)\)(?P<optional>{_OPTIONAL})?")


def plain_template(path: str) -> tuple[str, set[str]]:
    """The path with each placeholder as `{name}`, and the names that it lets hold slashes."""
    wide = set()

    def plain(placeholder: re.Match[str]) -> str:
        for form in (*_WIDE, _BOUND):
            if match := form.fullmatch(placeholder[1]):
                if form is not _BOUND or match["segments"] != "*":
                    wide.add(match["name"])
                return f"{{{match['name']}}}"
        return placeholder[0]

    return PLACEHOLDER.sub(plain, path), wide


def endpoint_of(path: str, declared: Json) -> tuple[str, dict[str, str]]:
    """Path keys may hold a query. Returns its fixed part, and its placeholders by parameter."""
    # Vendors also write `/:id`, and URI templates such as `{?a,b}`.
    path = re.sub(r"(?<=/):(\w+)", lambda m: f"{{{m[1]}}}" if m[1] in declared else m[0], path)
    path = re.sub(
        r"\{([?&])([^{}]+)\}",
        lambda m: m[1] + "&".join(f"{n}={{{n}}}" for n in m[2].replace("*", "").split(",")),
        path,
    )
    address, _, query = path.partition("#")[0].partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    open_pairs = (re.fullmatch(r"([^=]+)=\{(.+)\}", pair) for pair in pairs)
    fixed = "&".join(pair for pair in pairs if "{" not in pair)
    return address + (f"?{fixed}" if fixed else ""), {m[1]: m[2] for m in open_pairs if m}


def keeps_slashes(parameter: Json, pattern: str) -> bool:
    """Whether a path parameter's own declaration says that its slashes are not escaped."""
    return any(truthy(parameter.get(key)) for key in _UNESCAPED) or _demands_slash(pattern)


def _demands_slash(pattern: str) -> bool:
    """Whether every match holds a slash. `[^/]+` and `a(/b)?` only mention one."""
    if len(pattern) > 2000:
        return False
    rest = re.sub(r"\\(.)", lambda escape: "/" if escape[1] == "/" else "x", pattern)
    rest = re.sub(rf"\[[^\]]*\]|/{_OPTIONAL}", "x", rest)

    def reduced(group: re.Match[str]) -> str:
        is_needed = not group["negated"] and not group["optional"]
        return "/" if is_needed and _in_every_branch(group["inside"]) else "x"

    while _INNER_GROUP.search(rest):
        rest = _INNER_GROUP.sub(reduced, rest)
    return _in_every_branch(rest)


def _in_every_branch(pattern: str) -> bool:
    return all("/" in branch for branch in pattern.split("|"))
