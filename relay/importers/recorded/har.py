"""Reads the API calls in a HAR file, which a browser's network panel saves."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from relay.importers.openapi.document import Json, mapping, sequence
from relay.importers.recorded.bodies import credentials_in, json_in
from relay.importers.recorded.request import FILE, FORM, Pairs, RecordedRequest, RequestLog
from relay.importers.recorded.screening import is_credential_name

_PAGE_PART = re.compile(r"image/|font/|audio/|video/|html|css|script|wasm|font-|manifest\+")
_DATA = re.compile(r"json|xml|csv|protobuf|event-stream")


def read_har(log: Json) -> RequestLog:
    recording, others = RequestLog(is_traffic=True), 0
    for number, entry in enumerate(map(mapping, sequence(log.get("entries"))), 1):
        request = _request(mapping(entry.get("request")), f"entry {number}")
        response = mapping(entry.get("response"))
        if _is_api_call(request, entry.get("_resourceType"), response):
            recording.add(request)
        else:
            others += 1
        recording.secrets += _secrets(response)
    if others:
        recording.notes.append(
            f"Entries that are not API calls, such as pages, images and preflights: {others}."
        )
    return recording


def _request(own: Json, place: str) -> RecordedRequest:
    method = str(own.get("method") or "GET").strip()
    request = RecordedRequest(place, method, str(own.get("url") or "").strip())
    # HTTP/2 has the method and address among the headers, under names such as `:path`.
    request.headers = [(k.strip(), v) for k, v in _pairs(own.get("headers")) if k[:1] != ":"]
    if cookies := _pairs(own.get("cookies")):
        request.set_default("Cookie", "; ".join(map("=".join, cookies)))
    posted = mapping(own.get("postData"))
    if posted.get("mimeType"):
        request.set_default("Content-Type", str(posted["mimeType"]))
    request.body, fields = str(posted.get("text") or ""), _pairs(posted.get("params"))
    if not request.body and FORM in request.header("Content-Type"):
        request.body = urlencode(fields, safe="%+")
    elif not request.body:
        request.parts = fields
        # A browser does not record the content of an upload.
        if not fields and request.header("Content-Length") not in ("", "0"):
            request.body = FILE
    return request


def _pairs(entries: Any) -> Pairs:
    return [
        (str(entry.get("name", "")), FILE if entry.get("fileName") else str(entry.get("value", "")))
        for entry in map(mapping, sequence(entries))
    ]


def _is_api_call(request: RecordedRequest, resource_type: Any, response: Json) -> bool:
    media_type = str(mapping(response.get("content")).get("mimeType", "")).lower()
    is_read = request.method.upper() in ("GET", "HEAD")
    if request.method.upper() == "OPTIONS" or not request.url.lower().startswith("http"):
        return False
    if request.header("Upgrade") or (is_read and _PAGE_PART.search(media_type)):
        return False
    # Chrome says what asked for it. Other browsers only told the server.
    if resource_type:
        return resource_type in ("xhr", "fetch")
    if destination := request.header("Sec-Fetch-Dest"):
        return destination == "empty"
    return not is_read or bool(_DATA.search(media_type))


def _secrets(response: Json) -> Iterator[str]:
    """A token that a reply gave out may come back in a later request's path."""
    for name, value in _pairs(response.get("headers")) + _pairs(response.get("cookies")):
        if name.lower() == "set-cookie":
            name, _, value = value.partition(";")[0].partition("=")
        if is_credential_name(name):
            yield value
    reply = json_in(str(mapping(response.get("content")).get("text", "")))
    yield from (value for _, value in credentials_in(reply))
