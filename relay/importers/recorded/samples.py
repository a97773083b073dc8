"""Takes recorded requests apart into what a command needs, with the credentials set aside."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from relay.importers.openapi.document import InexpressibleError
from relay.importers.recorded.addresses import RecordedAddress, base_of, endpoint_of, split_address
from relay.importers.recorded.bodies import RecordedBody, body_of, credentials_in, graphql_in
from relay.importers.recorded.credentials import (
    CredentialSlot,
    cookies_in,
    is_credential,
    secrets_in,
    slot_of,
)
from relay.importers.recorded.request import Pairs, RecordedRequest, RequestLog, basic
from relay.importers.recorded.screening import Screen

_TRANSPORT = re.compile(
    r"(?i)host|content-length|transfer-encoding|connection|upgrade|accept-encoding|te|expect"
    r"|keep-alive|proxy-.*|postman-token"
)
_BROWSER = re.compile(
    r"(?i)sec-.*|user-agent|referer|origin|accept-language|cache-control|pragma|priority|dnt"
    r"|upgrade-insecure-requests|if-none-match|if-modified-since|authority|alt-used|x-client-data"
    r"|traceparent|tracestate|baggage|sentry-trace|x-datadog-.*|newrelic"
)


@dataclass(repr=False)
class Sample:
    """One request. Every name in it has passed the screen; no value has."""

    place: str
    method: str
    base: str
    endpoint: str
    title: str
    folders: list[str]
    body: RecordedBody | None
    graphql: tuple[str, str]
    query: Pairs = field(default_factory=list)
    headers: Pairs = field(default_factory=list)
    credentials: list[CredentialSlot] = field(default_factory=list)
    dropped_headers: list[str] = field(default_factory=list)
    has_unnamed: bool = False
    """Whether something was left out because its name did not pass."""
    page: str = ""
    """The address of the web page that sent it."""


def samples_of(recording: RequestLog) -> tuple[list[Sample], Screen]:
    """A request that cannot be read is added to the recording's `skipped`."""
    readable, secrets = [], list(recording.secrets)
    for request in recording.requests:
        try:
            address = split_address(request.url)
        except InexpressibleError as error:
            recording.skipped.append((request.place, str(error)))
            continue
        if address.user:
            request.set_default("Authorization", basic(address.user))
        body = body_of(request)
        readable.append((request, address, body))
        for place, name, value in _fields(request, address, body):
            if is_credential(place, name, value):
                secrets += secrets_in(name, value)
    screen, samples = Screen(secrets), []
    for request, address, body in readable:
        try:
            samples.append(_sample(request, address, body, screen))
        except InexpressibleError as error:
            recording.skipped.append((request.place, str(error)))
    return samples, screen


def _fields(
    request: RecordedRequest, address: RecordedAddress, body: RecordedBody | None
) -> Iterator[tuple[str, str, str]]:
    yield from (("header", *pair) for pair in request.headers if pair[0].lower() != "cookie")
    yield from (("query", *pair) for pair in address.query)
    yield from (("cookie", *pair) for pair in cookies_in(request.headers))
    if body:
        yield from (("body", *pair) for pair in (*body.fields, *credentials_in(body.value)))


def _sample(
    request: RecordedRequest, address: RecordedAddress, body: RecordedBody | None, screen: Screen
) -> Sample:
    if not re.fullmatch(r"[A-Za-z][A-Za-z-]{1,15}", request.method):
        raise InexpressibleError("it has no single method, such as GET")
    flags = [flag for flag in address.flags if screen.passes(flag)]
    title = request.title if screen.passes(request.title) else ""
    sample = Sample(
        request.place,
        request.method.upper(),
        base_of(address.origin, screen),
        endpoint_of(address.path, screen) + ("?" + "&".join(flags) if flags else ""),
        title,
        list(filter(screen.passes, request.folders)),
        body,
        graphql_in(body, screen),
        has_unnamed=flags != address.flags or title != request.title,
        page=request.header("Origin") or request.header("Referer"),
    )
    is_browser = request.header("User-Agent").startswith("Mozilla/") or any(
        name.lower().startswith("sec-") for name, _ in request.headers
    )
    for place, name, value in _fields(request, address, body):
        is_secret = is_credential(place, name, value) or screen.is_secret(value)
        if not screen.passes(name):
            sample.has_unnamed |= place != "body"
        elif place == "header" and (
            _TRANSPORT.fullmatch(name) or (is_browser and _BROWSER.fullmatch(name))
        ):
            sample.dropped_headers.append(name.lower())
        elif is_secret or place == "cookie":
            sample.credentials.append(slot_of(place, name, value, screen))
        elif place == "header":
            sample.headers.append((name, value))
        elif place == "query":
            sample.query.append((name, value))
    return sample
