"""From a recorded address to a base URL and an endpoint."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from relay.address import AddressError, origin_of
from relay.importers.openapi import wording
from relay.importers.openapi.document import InexpressibleError
from relay.importers.recorded.request import VARIABLE, Pairs, variable
from relay.importers.recorded.screening import VERSION, Screen, looks_random
from relay.manifest.model import SECRET_NAMES
from relay.names import fold

_PLACEHOLDER = re.compile(
    r"\{\{([\w .$-]+)\}\}|\$?\{([\w .-]+)\}|<([\w .-]+)>|(?<=/):([A-Za-z_]\w*)"
    r"|\$([A-Z][A-Z_0-9]+)|%(?![0-9A-F]{2}[^A-Z_])([A-Z][A-Z_0-9]{2,})%|(?<=/)\[([A-Za-z_-]+)\]"
)
_URL = re.compile(r"(?s)(?:(\w+)://)?(?:([^/?]*)@)?([^/?]*)([^?]*)\??(.*)")
_CAPITALS = re.compile(r"[A-Z]+(_[A-Z]+)+|ID|ORG|OWNER|REPO|USER(NAME)?")
_ENDING = re.compile(r"\.(json|xml|csv|txt|ya?ml|ics|pdf)$|:[a-z]+([A-Z][a-z]+)*$")
_WORD_WITH_DIGIT = re.compile(r"(?i)\D*|[a-z]{1,5}\d|2fa")
_LONGEST = 100_000


@dataclass(frozen=True, repr=False)
class RecordedAddress:
    origin: str
    user: str
    path: str
    query: Pairs = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """The parts of the query that have no `=`."""


def split_address(url: str) -> RecordedAddress:
    if len(url) > _LONGEST:
        raise InexpressibleError(f"its address is longer than {_LONGEST:,} characters")
    marked = _PLACEHOLDER.sub(lambda found: variable(found[found.lastindex or 0]), url)
    scheme, user, host, path, query = _URL.findall(marked.partition("#")[0].strip())[0]
    # A variable at the start holds the scheme too.
    origin = host if VARIABLE.match(host) and not scheme else f"{scheme.lower() or 'http'}://{host}"
    try:
        origin_of(VARIABLE.sub("1", origin if "://" in origin else f"http://{origin}"))
    except AddressError as error:
        raise InexpressibleError(f"its address {error}") from None
    pieces = [piece for piece in query.split("&") if piece]
    pairs = parse_qsl("&".join(p for p in pieces if "=" in p), keep_blank_values=True)
    return RecordedAddress(origin, unquote(user), path, pairs, [p for p in pieces if "=" not in p])


def base_of(origin: str, screen: Screen) -> str:
    """The origin, with a setting for each variable."""

    def setting(found: re.Match[str]) -> str:
        name = _name(found[1], screen)
        return f"{{{name}_part}}" if name in SECRET_NAMES else f"{{{name}}}"

    base = VARIABLE.sub(setting, origin)
    return "{url}" if screen.holds_secret(base) else base.lower()


def endpoint_of(path: str, screen: Screen) -> str:
    """The path, with an argument for each variable and for each segment that is not a word."""
    segments: list[str] = []
    taken: set[str] = set()

    def placeholder(found: re.Match[str]) -> str:
        name = wording.numbered(_name(found[1], screen), taken)
        taken.add(fold(name))
        return f"{{{name}}}"

    if path.count("/") > 100:
        raise InexpressibleError("its path has more than 100 segments")
    for segment in path.split("/")[1:]:
        before = segments[-1] if segments else ""
        segments.append(VARIABLE.sub(placeholder, _marked(segment, before, screen)))
    return "/" + "/".join(segments)


def _marked(segment: str, before: str, screen: Screen) -> str:
    text = unquote(segment)
    if _CAPITALS.fullmatch(text):
        return variable(text)
    if VERSION.fullmatch(text) and (text[0] in "vV" or before in ("", "api", "rest")):
        return segment
    if all(_is_fixed(piece, screen) for piece in VARIABLE.split(segment)[::2]):
        return segment
    noun = "_".join(wording.words(before)) if "{" not in before else ""
    name = f"{singular(noun)}_id" if noun and not VERSION.fullmatch(before) else "id"
    ending = _ENDING.search(segment[-40:])
    is_kept = ending and screen.passes(ending[0]) and not screen.is_secret(text)
    return variable(name) + (ending[0] if ending and is_kept else "")


def _is_fixed(piece: str, screen: Screen) -> bool:
    text = unquote(piece)
    if re.search(r"[/ ]|.@|\.\.", text):
        return False
    has_number = not all(map(_WORD_WITH_DIGIT.fullmatch, re.split(r"[-_.]", text)))
    return not text or (screen.passes(text) and not has_number and not looks_random(text))


def singular(noun: str) -> str:
    return re.sub(r"(?<![su])s$", "", re.sub(r"ies$", "y", noun))


def _name(text: str, screen: Screen) -> str:
    return (screen.passes(text) and "_".join(wording.words(text))) or "value"
