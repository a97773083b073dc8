"""Reads a Postman collection, in format 2.0 or 2.1."""

import json
import re
from typing import Any
from urllib.parse import urlencode

from relay.errors import RelayError
from relay.importers.openapi.document import InexpressibleError, Json, mapping, sequence, truthy
from relay.importers.recorded.request import (
    FILE,
    FORM,
    Pairs,
    RecordedRequest,
    RequestLog,
    basic,
    variable,
)
from relay.importers.recorded.screening import VERSION, is_credential_name
from relay.limits import MB, size_text
from relay.text import one_line, value_text

_REFERENCE = re.compile(r"\{\{([^{}]{1,200})\}\}")
_ORIGIN = re.compile(r"(?:[^/?]*://)?[^/?]*")
_LANGUAGES = {"json": "application/json", "xml": "application/xml", "html": "text/html"}
_SIGNED = {"digest": "Digest", "ntlm": "NTLM", "awsv4": "AWS4", "hawk": "Hawk"}
_NESTING = 5
_MOST_FILLED = 10 * MB

Variables = dict[str, str]


def read_postman(collection: Json) -> RequestLog:
    reader = _Reader(RequestLog(title=_line(mapping(collection.get("info")).get("name"))))
    reader.read(collection, (), {}, {})
    return reader.recording


class _Reader:
    def __init__(self, recording: RequestLog) -> None:
        self.recording = recording
        self._filled_size = 0

    def read(self, item: Json, folders: tuple[str, ...], auth: Json, known: Variables) -> None:
        """An item inherits the `auth` and the variables of the folders around it."""
        known = self._variables(item, known)
        own = item.get("request")
        request = {"url": own} if isinstance(own, str) else mapping(own)
        for stated in (mapping(item.get("auth")), mapping(request.get("auth"))):
            if stated.get("type") not in (None, "inherit"):
                auth = stated
        if any(map(_has_script, sequence(item.get("event")))):
            self._note("Scripts were left out. Whatever one computes must be given as a value.")
        if item.get("description") or request.get("description"):
            self._note("Descriptions were not copied, since they may quote a credential.")
        name = _line(item.get("name"))
        if "item" in item:
            for child in sequence(item["item"]):
                self.read(mapping(child), (*folders, name) if name else folders, auth, known)
            return
        place = f"request {len(self.recording.requests) + len(self.recording.skipped) + 1}"
        recorded = RecordedRequest(place, title=name, folders=folders)
        try:
            self._read_request(request, recorded, known)
        except InexpressibleError as error:
            self.recording.skip(place, str(error))
        else:
            self._add_auth(auth, recorded)
            self.recording.add(recorded)

    def _variables(self, item: Json, inherited: Variables) -> Variables:
        """A secret one gets no value, so that it cannot be filled in anywhere."""
        own = {}
        for entry in map(mapping, sequence(item.get("variable"))):
            name, value = _text(entry.get("key") or entry.get("id")), _text(entry.get("value"))
            if entry.get("type") == "secret" or is_credential_name(name):
                self.recording.secrets.append(value)
                own[name] = variable(name if is_credential_name(name) else f"{name}_secret")
            elif value and not truthy(entry.get("disabled")):
                own[name] = value
        return inherited | own if own else inherited

    def _read_request(self, request: Json, recorded: RecordedRequest, known: Variables) -> None:
        recorded.method = _line(request.get("method")) or "GET"
        recorded.url = self._url(request.get("url"), known)
        headers = request.get("header")
        if isinstance(headers, str):
            lines = (line.partition(":") for line in headers.splitlines() if line.strip())
            headers = [{"key": key, "value": value.strip()} for key, _, value in lines]
        recorded.headers = self._pairs(headers, known)
        body = mapping(request.get("body"))
        mode = _text(body.get("mode"))
        content = body.get(mode)
        if truthy(body.get("disabled")) or not (content or mode == "file"):
            return
        if mode == "raw":
            language = mapping(mapping(body.get("options")).get("raw")).get("language")
            recorded.body = self._filled(content, known)
            recorded.set_default("Content-Type", _LANGUAGES.get(str(language), "text/plain"))
        elif mode == "urlencoded":
            recorded.body = urlencode(self._pairs(content, known))
            recorded.set_default("Content-Type", FORM)
        elif mode == "formdata":
            recorded.parts = self._pairs(content, known)
        elif mode == "graphql":
            query = json.dumps(self._filled(mapping(content).get("query"), known))
            values = self._filled(mapping(content).get("variables"), known).strip()
            recorded.body = f'{{"query": {query}' + (
                f', "variables": {values}}}' if values else "}"
            )
            recorded.set_default("Content-Type", "application/json")
        elif mode == "file":
            recorded.body = FILE
        else:
            raise InexpressibleError("its body has a mode that Relay does not know")

    def _url(self, url: Any, known: Variables) -> str:
        parts = mapping(url)
        text = _text(parts.get("raw") if isinstance(url, dict) else url).strip()
        address, _, query = text.partition("#")[0].partition("?")
        # Postman sends what the parts say. `raw` may be stale.
        if parts.get("host"):
            scheme = f"{parts['protocol']}://" if parts.get("protocol") else ""
            port = f":{parts['port']}" if parts.get("port") else ""
            path = "/" + _joined(parts["path"], "/").lstrip("/") if parts.get("path") else ""
            address = scheme + _joined(parts["host"], ".") + port + path
        if "query" in parts:
            query = urlencode(self._pairs(parts["query"], known))
        # A variable in the path is an argument, unless it holds a fixed part of the address.
        origin = _ORIGIN.findall(address)[0]
        path = _REFERENCE.sub(
            lambda name: name[0] if _is_fixed(known.get(name[1], "")) else variable(name[1]),
            address.removeprefix(origin),
        )
        return self._filled(origin + path + (query and f"?{query}"), known)

    def _pairs(self, entries: Any, known: Variables) -> Pairs:
        pairs = []
        for entry in map(mapping, sequence(entries)):
            name = self._filled(entry.get("key"), known)
            value = FILE if entry.get("type") == "file" else self._filled(entry.get("value"), known)
            if truthy(entry.get("disabled")):
                self._note("Disabled headers, parameters and fields were left out.")
                self.recording.secrets += [value] if is_credential_name(name) else []
            elif name:
                pairs.append((name, value))
        return pairs

    def _add_auth(self, auth: Json, recorded: RecordedRequest) -> None:
        kind = _text(auth.get("type"))
        # Format 2.0 has an object here, and 2.1 a list of keys and values.
        fields = {key: _text(value) for key, value in mapping(auth.get(kind)).items()}
        for entry in map(mapping, sequence(auth.get(kind))):
            fields[_text(entry.get("key"))] = _text(entry.get("value"))
        self.recording.secrets += [
            value for key, value in fields.items() if key == "value" or _is_secret_field(key)
        ]
        token = variable("token")
        name = _REFERENCE.sub(lambda found: variable(found[1]), fields.get("key") or "")
        if kind == "apikey" and fields.get("in") == "query":
            recorded.url += ("&" if "?" in recorded.url else "?") + urlencode({name: token})
        elif kind == "apikey":
            prefix, space, _ = fields.get("value", "").rpartition(" ")
            recorded.headers.append((name, prefix + space + token))
        elif kind == "oauth2" and fields.get("addTokenTo") == "queryParams":
            recorded.url += ("&" if "?" in recorded.url else "?") + f"access_token={token}"
        elif kind in ("bearer", "oauth2", "jwt"):
            prefix = fields.get("headerPrefix", "").strip() or "Bearer"
            recorded.set_default("Authorization", f"{prefix} {token}")
        elif kind == "basic":
            recorded.set_default("Authorization", basic(":"))
        elif kind not in ("", "noauth"):
            recorded.set_default("Authorization", f"{_SIGNED.get(kind, 'Signature')} {token}")
        if kind in ("oauth2", "jwt"):
            self._note("Postman gets or signs a token itself. For Relay, supply a finished one.")

    def _filled(self, value: Any, known: Variables) -> str:
        def value_of(reference: re.Match[str]) -> str:
            text = known.get(reference[1], variable(reference[1]))
            self._filled_size += len(text)
            if self._filled_size > _MOST_FILLED:
                size = size_text(_MOST_FILLED)
                raise RelayError(f"The collection's variables fill in more than {size}.")
            return text

        text = _text(value)
        for _ in range(_NESTING):
            text = _REFERENCE.sub(value_of, text)
        return text

    def _note(self, note: str) -> None:
        self.recording.notes.append(note)


def _text(value: Any) -> str:
    return "" if value is None else value_text(value)


def _line(value: Any) -> str:
    return one_line(_text(value))


def _joined(steps: Any, separator: str) -> str:
    if not isinstance(steps, list):
        return _text(steps)
    return separator.join(_text(mapping(step).get("value", step)) for step in steps)


def _is_fixed(value: str) -> bool:
    return "/" in value or (value.startswith("v") and bool(VERSION.fullmatch(value)))


def _is_secret_field(key: str) -> bool:
    return key != "key" and is_credential_name(key)


def _has_script(event: Any) -> bool:
    return bool(_joined(mapping(mapping(event).get("script")).get("exec"), "").strip())
