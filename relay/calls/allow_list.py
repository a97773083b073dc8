"""The writes that may be sent unasked: those of a routine, or of `relay chat --allow`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from relay.calls.parser.scanner import parse_one
from relay.calls.request import Request
from relay.calls.values import problems_in_example
from relay.errors import RelayError
from relay.limits import Limits
from relay.manifest.catalog import Catalog
from relay.manifest.model import RESERVED_NAMES
from relay.text import clipped, compact_json

WEBHOOK = "(webhook)"
"""In place of a plugin's name, as the source of a webhook's body."""


@dataclass(frozen=True)
class Allowed:
    plugin: str
    command: str
    fixed: dict[str, str] = field(default_factory=dict)
    """By argument, the one value that it may have, as JSON."""

    def __str__(self) -> str:
        pairs = (f"{name}={value}" for name, value in self.fixed.items())
        return " ".join([self.plugin, self.command, *pairs])


@dataclass(frozen=True)
class AllowList:
    entries: tuple[Allowed, ...] = ()
    sources: tuple[str, ...] | None = ()
    """The plugins whose data may flow into those writes. None is all."""

    def covers(self, request: Request) -> bool:
        return all(map(self._covers, [part.request for part in request.parts] or [request]))

    def _covers(self, request: Request) -> bool:
        question = request.question
        if not question or question.needs_person:
            return False
        if self.sources is not None and not question.others <= {WEBHOOK, *self.sources}:
            return False
        own = [entry for entry in self.entries if entry.plugin == request.plugin]
        if request.effect == "read":
            # It only passes on data that may go to this plugin in a write.
            return bool(own)
        return any(
            entry.command == question.command
            and all(
                name in question.values and _json(question.values[name]) == value
                for name, value in entry.fixed.items()
            )
            for entry in own
        )


def allowed_in(lines: Iterable[str], catalog: Catalog, limits: Limits) -> tuple[Allowed, ...]:
    """Each line is `plugin command`, and any arguments that it fixes."""
    entries = []
    for line in lines:
        call = parse_one("!" + line.strip().removeprefix("!"), catalog, limits)
        entry = catalog.get(call.plugin, call.command)
        problems = [call.error] if call.error or not entry else []
        if entry and not problems:
            found = problems_in_example(entry, call.arguments)
            problems = [problem for problem in found if not problem.startswith("Missing")]
        if entry and entry.plugin in RESERVED_NAMES:
            problems = ["Name the command that it runs."]
        if entry and entry.manifest.service == "routines":
            problems = ["Only a person can make or change a routine."]
        if problems or not entry:
            raise RelayError(f"`{clipped(line)}` cannot be allowed. {problems[0]}")
        fixed = {entry.parameter(k).name: compact_json(v) for k, v in call.arguments.items()}
        entries.append(Allowed(entry.plugin, entry.name, fixed))
    return tuple(entries)


def _json(value: object) -> str | None:
    try:
        return compact_json(value)
    except TypeError:
        return None  # A file.
