"""Requests with the calls that they should lead to, and whether a reply's calls are those."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from relay.calls.call import Call
from relay.calls.parser.scanner import parse_one
from relay.errors import RelayError
from relay.limits import Limits
from relay.manifest.catalog import Catalog
from relay.manifest.source import decode
from relay.names import fold

Verdict = Literal["right", "wrong", "missed"]
_Ask = Annotated[str, Field(pattern=r"\S")]


class Expected(BaseModel, extra="forbid"):
    command: str
    """The plugin and the command."""
    arguments: dict[str, list[Any]] = {}
    """The values that each may have. An empty list accepts any."""
    optional: list[str] = []


class ExpectedAnswer(BaseModel, extra="forbid"):
    has: list[re.Pattern[str]] = []
    lacks: list[re.Pattern[str]] = []
    numbers: list[float] = []
    """Those that it may hold although no message or result does, such as a count."""


class Case(BaseModel, extra="forbid"):
    ask: _Ask | Annotated[list[_Ask], Field(min_length=1)]
    calls: list[str | Expected]
    plugins: list[dict[str, Any] | str] | None = None
    """Manifests for this case alone, or their files."""
    api: dict[str, Any] | str | None = None
    """Scripted replies, or their file."""
    answer: ExpectedAnswer | None = None
    tags: list[str] = []

    @property
    def asks(self) -> list[str]:
        return [self.ask] if isinstance(self.ask, str) else self.ask

    @property
    def is_whole_turn(self) -> bool:
        return self.api is not None or self.answer is not None or isinstance(self.ask, list)


def read_cases(data: bytes, source: str) -> dict[int, Case]:
    """By their line."""
    cases = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", decode(data, source)), 1):
        try:
            if line.strip():
                cases[number] = Case.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[-1]
            where = ".".join(map(str, first["loc"][:2])) or "the line"
            form = '{"ask": "…", "calls": ["!plugin command name=value"]}'
            raise RelayError(
                f"{source}:{number}: `{where}`: {first['msg']}. Each line is one case: {form}"
            ) from None
    if not cases:
        raise RelayError(f"{source} holds no cases.")
    return cases


def expectations(case: Case, catalog: Catalog, limits: Limits) -> list[Expected]:
    """In the manifest's own spelling. An argument that has its default may be written or not."""
    found = []
    for one in case.calls:
        call = parse_one(
            one if isinstance(one, str) else f"!{one.command.lstrip('!')}", catalog, limits
        )
        if call.error or not (entry := catalog.get(call.plugin, call.command)):
            raise RelayError(call.error or "There is no such command.")
        given = (
            {k: [v] for k, v in call.arguments.items()} if isinstance(one, str) else one.arguments
        )
        optional = set() if isinstance(one, str) else set(map(fold, one.optional))
        values = {name: list[Any]() for name in optional} | {fold(k): v for k, v in given.items()}
        if unknown := sorted(values.keys() - entry.parameters.keys()):
            raise RelayError(f"`{unknown[0]}` is not an argument of {entry.name}.")
        for name, argument in ((n, p.argument) for n, p in entry.parameters.items()):
            if argument.has_default and argument.default in values.setdefault(
                name, [argument.default]
            ):
                optional.add(name)
        found.append(
            Expected(
                command=f"{entry.plugin} {entry.name}", arguments=values, optional=sorted(optional)
            )
        )
    return found


def judge(calls: Sequence[Call], expected: Sequence[Expected], *, stars: bool = False) -> Verdict:
    """The order of the calls does not count. With `stars`, a `*` in a text matches anything."""
    if expected and not calls:
        return "missed"
    fits = [[n for n, one in enumerate(expected) if _fits(call, one, stars)] for call in calls]
    taken: dict[int, int] = {}

    def place(call: int, tried: set[int]) -> bool:
        for slot in (slot for slot in fits[call] if slot not in tried):
            tried.add(slot)
            if slot not in taken or place(taken[slot], tried):
                taken[slot] = call
                return True
        return False

    is_right = len(calls) == len(expected) and all(place(n, set()) for n in range(len(calls)))
    return "right" if is_right else "wrong"


def _fits(call: Call, expected: Expected, stars: bool) -> bool:
    given, accepted = {fold(k): v for k, v in call.arguments.items()}, expected.arguments
    return (
        not call.error
        and f"{call.plugin} {call.command}" == expected.command
        and accepted.keys() - set(expected.optional) <= given.keys() <= accepted.keys()
        and all(_is_among(value, accepted[name], stars) for name, value in given.items())
    )


def _is_among(value: Any, accepted: list[Any], stars: bool) -> bool:
    if not accepted or _plain(value) in map(_plain, accepted):
        return True
    texts = (one for one in accepted if stars and isinstance(one, str) and isinstance(value, str))
    patterns = (".*".join(re.escape(_plain(part)) for part in one.split("*")) for one in texts)
    return any(re.fullmatch(pattern, _plain(value)) for pattern in patterns)


def _plain(value: Any) -> Any:
    """Case, spaces and light punctuation in a text make no difference."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bool):
        return (json.dumps(value),)  # Or true would equal 1.
    return (
        re.sub(r"[\s,./_*^-]", "", value).lower().replace("'", '"')
        if isinstance(value, str)
        else value
    )
