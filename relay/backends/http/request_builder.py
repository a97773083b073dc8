"""From valid arguments to the HTTP request that they stand for."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from relay.address import AddressError, origin_of
from relay.assets import Asset
from relay.backends.http import styles
from relay.calls.request import Request
from relay.calls.templates import filled
from relay.manifest.model import PLACEHOLDER, Argument, Command
from relay.manifest.plugin import Plugin
from relay.manifest.pointers import pointer_of
from relay.net.credentials import applied, stand_ins
from relay.text import compact_json, value_text

Given = list[tuple[Argument, Any]]
_URL_CHARACTERS = "/?:@!$&'()*+,;=%[]{}"


def build_request(plugin: Plugin, command: Command, values: Mapping[str, Any]) -> Request:
    places: dict[str, Given] = {p: [] for p in ("path", "query", "header", "cookie", "body")}
    for argument in command.args:
        if argument.is_const or argument.name in values:
            value = argument.const if argument.is_const else values[argument.name]
            value = compact_json(value) if argument.style == "json" else value
            places[command.place_of(argument)].append((argument, value))

    url = _url(plugin.base_url(command), command, places["path"], places["query"])
    if command.template is None:
        content_type, body = _body(command, places["body"])
    else:
        content_type, body = command.body, filled(command, values).encode()
    headers = _merged(
        {"Content-Type": content_type} if content_type else {},
        plugin.headers,
        {a.wire_name: styles.header(a, v) for a, v in places["header"] if v is not None},
        {"Cookie": crumbs} if (crumbs := _joined(places["cookie"], "; ")) else {},
    )
    if plugin.manifest.auth and plugin.origin(command) == plugin.home:
        url, headers = applied(stand_ins(plugin), url, headers)
    return Request(
        plugin=plugin.manifest.name,
        command=command.name,
        effect=command.effect,
        method=command.method,
        url=url,
        headers=headers,
        body=body,
    )


def json_body(command: Command, values: Mapping[str, Any]) -> Any:
    """Of a command whose arguments are all in the body."""
    given = (one for one in command.args if one.is_const or one.name in values)
    return _document([(one, one.const if one.is_const else values[one.name]) for one in given])


def linked(request: Request, url: str) -> Request:
    """The same request, to an address that the API linked to. It never leaves the origin."""
    if not is_own(url, request):
        # Behind a proxy, an API often links to itself under another name.
        url = f"{request.url.partition('?')[0]}?{url.partition('?')[2].partition('#')[0]}"
    return replace(request, url=url)


def is_own(url: str, request: Request) -> bool:
    try:
        return origin_of(url) == origin_of(request.url)
    except AddressError:
        return False


def _url(base: str, command: Command, path: Given, query: Given) -> str:
    segments = {command.placeholder_of(a): styles.segment(a, value) for a, value in path}
    endpoint, _, fixed = command.endpoint.partition("#")[0].partition("?")
    # Split on a pattern with one group, every second part is a placeholder's name.
    endpoint = "".join(
        segments[part] if index % 2 else quote(part, safe=_URL_CHARACTERS)
        for index, part in enumerate(PLACEHOLDER.split(endpoint))
    )
    url = base + ("/" if endpoint[:1] not in ("", "/") else "") + endpoint
    pairs = "&".join(filter(None, (quote(fixed, safe=_URL_CHARACTERS), _joined(query, "&"))))
    return f"{url}?{pairs}" if pairs else url


def _joined(given: Given, separator: str) -> str:
    return separator.join(f"{k}={v}" for a, value in given for k, v in styles.pairs(a, value))


def _merged(*layers: Mapping[str, str]) -> dict[str, str]:
    return dict({k.lower(): (k, v) for layer in layers for k, v in layer.items()}.values())


def _body(command: Command, given: Given) -> tuple[str | None, bytes]:
    kind = command.body_kind
    if not given:
        # An API that takes an object expects one even when every field is left out.
        fields = [a for a in command.args if command.place_of(a) == "body"]
        if kind != "json" or not (fields or command.body) or any(a.wire == "" for a in fields):
            return None, b""
    if kind == "json":
        media_type = command.body if "/" in (command.body or "") else "application/json"
        return media_type, compact_json(_document(given)).encode()
    if kind == "form":
        return "application/x-www-form-urlencoded", _joined(given, "&").encode()
    if kind == "multipart":
        return _multipart(given)
    content = given[0][1]
    if not isinstance(content, Asset):
        return command.body, value_text(content).encode()
    return content.content_type if "*" in (command.body or "") else command.body, content.data


class _Branch(dict[str, Any]):
    """An object that a pointer passes through, unlike one that a call gave."""


def _document(given: Given) -> Any:
    root = _Branch()
    for argument, value in given:
        if not (pointer := pointer_of(argument)):
            return value
        node = root
        for step in pointer[:-1]:
            node = node.setdefault(step, _Branch())
        node[pointer[-1]] = value
    return _with_lists(root)


def _with_lists(node: Any) -> Any:
    """Steps such as the 0 in `/items/0/name` make a list."""
    if not isinstance(node, _Branch):
        return node
    indexes = [str(index) for index in range(len(node))]
    if node and set(node) == set(indexes):
        return [_with_lists(node[index]) for index in indexes]
    return {key: _with_lists(value) for key, value in node.items()}


def _multipart(given: Given) -> tuple[str, bytes]:
    parts = [part for argument, value in given for part in _parts(argument, value)]
    # From the content, so that the request that was approved is the one that is sent.
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:32]
    mark = f"--{boundary}".encode()
    body = b"".join(mark + b"\r\n" + part + b"\r\n" for part in parts) + mark + b"--\r\n"
    return f"multipart/form-data; boundary={boundary}", body


def _parts(argument: Argument, value: Any) -> list[bytes]:
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, Asset) for item in items):
        return [_part(argument.wire_name, f.data, f.content_type, f.name) for f in items]
    if argument.style or not any(isinstance(item, dict) for item in items):
        return [_part(name, text.encode()) for name, text in styles.pairs(argument, value, str)]
    return [_part(argument.wire_name, compact_json(value).encode(), "application/json")]


def _part(name: str, content: bytes, content_type: str = "", file_name: str = "") -> bytes:
    head = f'Content-Disposition: form-data; name="{_quotable(name)}"'
    head += f'; filename="{_quotable(file_name)}"\r\n' if file_name else "\r\n"
    if content_type:
        head += f"Content-Type: {content_type}\r\n"
    return f"{head}\r\n".encode() + content


def _quotable(text: str) -> str:
    return text.translate({ord(char): quote(char) for char in '"\r\n\\'})
