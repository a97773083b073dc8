"""What every kind of recording is read into."""

import re
from base64 import b64encode
from dataclasses import dataclass, field

from relay.errors import RelayError

Pairs = list[tuple[str, str]]

# Unicode keeps these characters for a program's own use, so they stand in no real request.
VARIABLE = re.compile("\ufdd0([^\ufdd0\ufdd1]*)\ufdd1")
FILE = "\ufdd2"
"""In place of a file's content, which is never read."""
FORM = "application/x-www-form-urlencoded"

_MOST_REQUESTS = 10_000


def variable(name: str) -> str:
    """In place of a value that the recording only names, such as `$TOKEN` or `{{id}}`."""
    return f"\ufdd0{name}\ufdd1"


def basic(user_and_password: str) -> str:
    return "Basic " + b64encode(user_and_password.encode(errors="replace")).decode()


@dataclass
class RecordedRequest:
    """Any text in it may be a credential, except `place`."""

    place: str
    """Where a person finds it in the recording, such as `line 3`."""
    method: str = "GET"
    url: str = ""
    headers: Pairs = field(default_factory=list, repr=False)
    body: str = field(default="", repr=False)
    parts: Pairs = field(default_factory=list, repr=False)
    """The fields of a multipart body."""
    title: str = ""
    folders: tuple[str, ...] = ()

    def header(self, name: str) -> str:
        return next((value for own, value in self.headers if own.lower() == name.lower()), "")

    def set_default(self, name: str, value: str) -> None:
        if not self.header(name):
            self.headers.append((name, value))


@dataclass
class RequestLog:
    title: str = ""
    requests: list[RecordedRequest] = field(default_factory=list, repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)
    """Credentials that stood outside the requests, as in a reply."""
    is_traffic: bool = False
    """Whether it holds all that a page sent, to whichever host."""
    skipped: Pairs = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, request: RecordedRequest) -> None:
        self.requests.append(request)
        self._check_size()

    def skip(self, place: str, reason: str) -> None:
        self.skipped.append((place, reason))
        self._check_size()

    def _check_size(self) -> None:
        if len(self.requests) + len(self.skipped) > _MOST_REQUESTS:
            raise RelayError(f"There are more than {_MOST_REQUESTS:,} requests; import fewer.")
