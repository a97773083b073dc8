"""The request that a call becomes. A person is shown it, and an approval is pinned to it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any

from relay.assets import as_text
from relay.calls.summary import CallSummary
from relay.limits import size_text
from relay.manifest.effects import Effect, strongest
from relay.manifest.server import STDIO
from relay.names import OWNER
from relay.text import compact_json, encodable

# With `%`, as in a form or an address.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/%])[A-Za-z0-9+/%]{2000,}={0,2}")
_LONGEST_TEXT = 200_000
_KEPT_OF_LONG_TEXT = 5000


@dataclass(frozen=True)
class Permission:
    """Leave for good: to run one write `command`, or to pass data from the plugin `source`."""

    plugin: str
    destination: str
    command: str = ""
    source: str = ""
    form: str = ""
    """A digest of how the command makes its request."""

    def __str__(self) -> str:
        if self.source:
            return f"Pass data from {self.source} to {self.plugin}"
        return f"Run {self.plugin} {self.command}"


@dataclass(frozen=True)
class Question:
    """Why a request needs approval."""

    concern: str | None
    """What there is to say beyond its being a write."""
    grants: tuple[Permission, ...]
    """What allowing it for good would mean. Empty if that cannot be done."""
    coverable: bool
    """Whether holding those permissions settles it this time."""
    command: str = ""
    """The one that the model called. For a step, that is not the request's own."""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Of that command's arguments."""
    others: frozenset[str] = frozenset()
    """The other plugins whose data may be in it."""
    needs_person: bool = False
    """No list of allowed writes can settle it."""
    makes_routine: bool = False
    """Nor can a yes to everything."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Exactly what will be sent, except that a credential is still `***`."""

    plugin: str
    command: str
    effect: Effect
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes = b""
    question: Question | None = None
    user: str = OWNER
    afterwards: tuple[str, ...] = ()
    """Where its content goes from there, in sentences."""
    parts: "tuple[Part, ...]" = ()
    """The requests that it stands for, if one call makes several. `body` then lists them."""
    summary: CallSummary | None = None
    """The call in words, if it needs approval."""

    def __str__(self) -> str:
        if len(self.parts) > 1:
            return self.body.decode()
        # A program's address is only a digest of how it is started.
        url = re.sub(f"^{STDIO}[^#]*", lambda _: STDIO + self.plugin, self.url)
        lines = [f"{self.method} {url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        blocks = [_short("\n".join(lines)), _legible(self.body), "\n".join(self.afterwards)]
        return "\n\n".join(filter(None, blocks))

    @property
    def digest(self) -> str:
        parts = [self.plugin, self.effect, self.method, self.url, dict(self.headers)]
        head = compact_json([*parts, *self.afterwards, *(p.request.digest for p in self.parts)])
        return hashlib.sha256(head.encode() + self.body).hexdigest()


@dataclass(frozen=True)
class Part:
    key: str
    """Tells it from the other requests of its call, before and after a pause."""
    label: str
    request: Request


def combined(parts: Sequence[Part]) -> Request:
    """One request to approve in place of several. Where their `url`s differ, its own has `*`."""
    requests = [part.request for part in parts]
    if len(parts) == 1:
        return replace(requests[0], parts=tuple(parts))
    questions = [one.question for one in requests if one.question]
    concerns = dict.fromkeys(one.concern for one in questions if one.concern)
    grants = dict.fromkeys(grant for one in questions for grant in one.grants)
    question = Question(
        " ".join(concerns) or None,
        tuple(grants) if all(one.grants for one in questions) else (),
        all(one.coverable for one in questions),
        makes_routine=any(one.makes_routine for one in questions),
    )
    effect = strongest(one.effect for one in requests)
    return replace(
        next(one for one in requests if one.effect == effect),
        url=_pattern_of([one.url for one in requests]),
        body=encodable(listing([(part.label, str(part.request)) for part in parts])).encode(),
        question=question,
        parts=tuple(parts),
    )


def listing(requests: Sequence[tuple[str, str]]) -> str:
    """Of requests with their labels. Indented, so that no body can pose as an entry."""
    entries = (
        f"{number}. {label}\n{indent(text, '    ')}"
        for number, (label, text) in enumerate(requests, 1)
    )
    return "\n\n".join([f"{len(requests)} requests:", *entries])


def _pattern_of(urls: Sequence[str]) -> str:
    """Their common start alone could pass for one of them: /1 is the start of /1 and /12."""
    first, last = min(urls), max(urls)
    if first == last:
        return first
    pairs = enumerate(zip(first, last, strict=False))
    return first[: next((at for at, (one, other) in pairs if one != other), len(first))] + "*"


def _legible(body: bytes) -> str:
    """The user must see what they approve. Only what nobody could read is measured instead."""
    boundary = body.partition(b"\r\n")[0]
    if boundary.startswith(b"--") and body.endswith(boundary + b"--\r\n"):
        parts = (part.partition(b"\r\n\r\n") for part in body.split(boundary))
        shown = (_text(head + gap) + _text(content) for head, gap, content in parts)
        return _text(boundary).join(shown)
    return _text(body)


def _text(data: bytes) -> str:
    text = as_text(data)
    return f"({size_text(len(data))} of binary data)\n" if text is None else _short(text)


def _short(text: str) -> str:
    text = _BASE64.sub(_measured, text)
    if len(text) <= _LONGEST_TEXT:
        return text
    gap = f"\n({len(text) - 2 * _KEPT_OF_LONG_TEXT:,} characters are not shown)\n"
    return text[:_KEPT_OF_LONG_TEXT] + gap + text[-_KEPT_OF_LONG_TEXT:]


def _measured(run: re.Match[str]) -> str:
    return f"{run[0][:40]}… ({size_text(len(run[0]))} of base64)"
