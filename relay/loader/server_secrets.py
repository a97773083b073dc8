"""Finds the secrets in an MCP server's entry, which does not say what is secret."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import parse_qsl

_SECRET_NAME = re.compile(
    r"(?i)key|token(?!s|izer)|secret|passw|credential|auth(?!or(?!iz))|cookie"
    r"|(?:\b|_)(?:pat|pass|pwd)\b"
)
_NAMED = re.compile(r"([\w.-]+)(?:=|: ?(?!//))(.+)")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{20,}")
_PLACE = re.compile(r"[/~]|\.\.?[/\\]|[A-Za-z]:[/\\]|\w+://")
_BEARER = re.compile(r"\bBearer ([\w+/=.~-]+)")
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST = 6


def secrets_in(
    env: Mapping[str, str],
    headers: Mapping[str, str],
    args: Sequence[str],
    url: str,
    variables: Sequence[str],
) -> tuple[str, ...]:
    """A secret is masked in every result, so a folder or a region must not be taken for one."""
    named = [*env.items(), *headers.items()]
    named += [(match[1], match[2]) for match in map(_NAMED.fullmatch, args) if match]
    named += [(flag, value) for flag, value in pairwise(args) if _takes(flag, value)]
    found = [value for value in variables if not _PLACE.match(value)]
    found += [value for name, value in named if _is_secret(name, value)]
    for text in (*env.values(), *headers.values(), *args, url):
        found += _within(text)
    bare = {re.sub(r"(?i)^(?:bearer|basic|token) ", "", value) for value in found}
    return tuple(sorted(value for value in bare if len(value) >= _SHORTEST))


def _takes(flag: str, value: str) -> bool:
    is_flag = flag.startswith("-") and "=" not in flag and not value.startswith("-")
    return is_flag and bool(_SECRET_NAME.search(flag))


def _is_secret(name: str, value: str) -> bool:
    is_named, is_token = bool(_SECRET_NAME.search(name)), bool(_TOKEN.fullmatch(value))
    if _PLACE.match(value):
        return is_named and is_token  # A key in base64 may begin with a slash.
    return is_named or is_token


def _within(text: str) -> Iterator[str]:
    yield from _BEARER.findall(text)
    yield from _PASSWORD.findall(text)
    if text.startswith(("http://", "https://")):
        path, _, query = text.partition("?")
        yield from filter(_TOKEN.fullmatch, path.split("/")[3:])
        yield from (value for name, value in parse_qsl(query) if _is_secret(name, value))
