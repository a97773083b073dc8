"""Reads curl commands. A reason never quotes a command, since any word may be a credential."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from relay.errors import RelayError
from relay.importers.openapi.document import InexpressibleError
from relay.importers.recorded import curl_options
from relay.importers.recorded.request import (
    FILE,
    FORM,
    Pairs,
    RecordedRequest,
    RequestLog,
    basic,
    variable,
)
from relay.importers.recorded.shell import read_words
from relay.limits import MB, size_text
from relay.text import listed

# After a prompt, a variable's assignment, a pipe or another command. Not in a comment.
COMMAND = re.compile(
    r"""(?mx) ^(?![ \t]*+\#) (?:[^\n]{0,200}?(?:[$%❯|;&][ ]|>|\$\())?? [ \t\xa0`]*+
    (?:(?:sudo|time|\w++=\S*+)[ ]++)*+ (?:/[\w/]*/)? curl(?:\.exe)?(?=\s)"""
)
_CHAINED = re.compile(r"[^\n]*?[;&|][ \t]*+curl(?:\.exe)?(?=\s)")
_NO_CONTENT = re.compile(r"\s*(#|```|$)")
_ADDRESS = re.compile(r"(?i)\w+://|localhost\b|[\ufdd0<{$%\[]|[^/\s]*[.:]\w")
_DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
_HEADERS = {"user-agent": "User-Agent", "referer": "Referer", "cookie": "Cookie"}
_SIGN_INS = {"digest": "Digest", "ntlm": "NTLM", "negotiate": "Negotiate", "aws-sigv4": "AWS4"}
_MOST_ADDRESSES = 10
_MOST_CHARACTERS = 10 * MB


def read_curl(text: str) -> RequestLog:
    if len(text) > _MOST_CHARACTERS:
        raise RelayError(f"The commands are over {size_text(_MOST_CHARACTERS)}; import fewer.")
    text = re.sub(r"\r\n?", "\n", text)
    recording, position, line = RequestLog(), 0, 1
    unread: list[int] = []
    while found := _next_command(text, position):
        unread += _lines_with_content(text, position, found.start(), line)
        line += text.count("\n", position, found.end())
        place = f"the command on line {line}"
        try:
            words, position = read_words(text, found.end())
        except InexpressibleError as error:
            recording.skip(place, str(error))
            position = found.end()
            continue
        line += text.count("\n", found.end(), position)
        try:
            for options in curl_options.transfers(words):
                _add_requests(options, place, recording)
        except InexpressibleError as error:
            recording.skip(place, str(error))
    unread += _lines_with_content(text, position, len(text), line)
    if unread:
        recording.notes.append(f"Lines outside a curl command were ignored: {listed(unread, 10)}.")
    return recording


def _next_command(text: str, position: int) -> re.Match[str] | None:
    on_this_line = _CHAINED.match(text, position) if position else None
    return on_this_line or COMMAND.search(text, position)


def _lines_with_content(text: str, start: int, end: int, first: int) -> Iterator[int]:
    for index, line in enumerate(text[start:end].split("\n")):
        ends_a_command = index == 0 and start > 0
        if not ends_a_command and not _NO_CONTENT.match(line):
            yield first + index


def _add_requests(options: Pairs, place: str, recording: RequestLog) -> None:
    given = dict(options)
    urls = [value for name, value in options if name == "url"]
    # A stray word may be half of a header. It must not be taken for a host.
    if len(urls) > 1 and not all("://" in url for url in urls):
        raise InexpressibleError("a word is neither an option nor an address; check its quotes")
    if len(urls) > _MOST_ADDRESSES:
        raise InexpressibleError(f"it has more than {_MOST_ADDRESSES} addresses")
    if not urls or not _ADDRESS.match(urls[0]):
        raise InexpressibleError("it has no address")
    recording.notes += curl_options.losses(options)
    data = _data(options)
    query = [_encoded(value) for name, value in options if name == "url-query"]
    if "get" in given:
        query, data = [*query, data], ""
    for url in urls:
        request = RecordedRequest(place, url=_with_query(url, query), body=data)
        request.headers = list(_headers(options))
        request.parts = [_part(*option) for option in options if option[0].startswith("form")]
        if "json" in given:
            request.set_default("Content-Type", "application/json")
            request.set_default("Accept", "application/json")
        if data:
            request.set_default("Content-Type", FORM)
        if "upload-file" in given:
            request.body = FILE
            request.url += variable("file_name") if request.url.endswith("/") else ""
        if authorization := _authorization(given):
            request.set_default("Authorization", authorization)
        request.method = given.get("request") or _usual_method(given)
        recording.add(request)


def _usual_method(given: dict[str, str]) -> str:
    if "head" in given:
        return "HEAD"
    if "upload-file" in given:
        return "PUT"
    has_body = given.keys() & {*_DATA, "form", "form-string"}
    return "POST" if has_body and "get" not in given else "GET"


def _with_query(url: str, query: list[str]) -> str:
    # Browsers escape the brackets that curl would read as a range.
    url = re.sub(r"\\{1,2}([\[\]{}])", r"\1", url.partition("#")[0])
    if not any(query):
        return url
    return url + ("&" if "?" in url else "?") + "&".join(query)


def _data(options: Pairs) -> str:
    pieces: list[str] = []
    for name, value in options:
        if name not in _DATA:
            continue
        if pieces and name != "json":
            pieces.append("&")
        if name == "data-urlencode":
            pieces.append(_encoded(value))
        elif name != "data-raw" and value.startswith("@"):
            return FILE
        else:
            pieces.append(value)
    return "".join(pieces)


def _encoded(value: str) -> str:
    """`name=content`, `name@file`, or content alone."""
    if "=" not in value and "@" in value:
        return f"{value.partition('@')[0]}={variable('value')}"
    name, equals, content = value.partition("=") if "=" in value else ("", "", value)
    return (name and name + equals) + quote(content)


def _part(option: str, value: str) -> tuple[str, str]:
    name, _, content = value.partition("=")
    return name, FILE if option == "form" and content.startswith("@") else content


def _headers(options: Pairs) -> Iterator[tuple[str, str]]:
    for option, value in options:
        if option == "header" and not value.startswith("@"):
            name, colon, content = value.partition(":")
            # `Name:` removes a header, and `Name;` sends an empty one.
            if content.strip():
                yield name.strip(), content.strip()
            elif not colon:
                yield (value[:-1], "") if value.endswith(";") else ("", value)
        elif option in _HEADERS and (option != "cookie" or "=" in value):
            yield _HEADERS[option], value


def _authorization(given: dict[str, str]) -> str:
    if scheme := next((_SIGN_INS[name] for name in given if name in _SIGN_INS), None):
        return f"{scheme} {given.get('user', '').partition(':')[2] or variable('password')}"
    if "oauth2-bearer" in given:
        return f"Bearer {given['oauth2-bearer']}"
    if "user" in given or given.keys() & {"netrc", "netrc-file"}:
        return basic(given.get("user", ""))
    return ""
