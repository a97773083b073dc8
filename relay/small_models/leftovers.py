"""The values that a request gives and its calls leave out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from relay.calls.call import Call
from relay.small_models.phrases import is_time, numbers_in

GivenValue = float | str

# In more than this, the numbers are likelier to be something pasted.
_LONGEST_REQUEST = 1200
_NUMBER = re.compile(r"(?<![\w.^/])(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?(?![\w^]|\.\d)( ?%| percent)?")
_QUOTED = re.compile(r"""(?<!\w)(['"])(\w[^'"\n]{0,60})\1(?!\w)""")
_NAME = re.compile(r"\b([a-z]+) ([A-Z][a-z]+(?: [A-Z][a-z]+)*)\b")


def leftovers(request: str, calls: Sequence[Call]) -> set[GivenValue]:
    if len(request) > _LONGEST_REQUEST:
        return set()
    written = " ".join(str(value) for call in calls for value in _values(call.arguments))
    return {*_numbers_left(request, written), *_names_left(request, written)}


def with_further(
    calls: Sequence[Call], further: Sequence[Call], wanted: set[GivenValue]
) -> list[Call]:
    """Adds those that take up a wanted value. One that only adds to a call takes its place."""
    kept = list(calls)
    for call in further:
        heads = (v.partition(",")[0] if isinstance(v, str) else v for v in _values(call.arguments))
        if not call.error and not wanted.isdisjoint(heads):
            at = next((n for n, one in enumerate(kept) if _is_within(one, call)), len(kept))
            kept[at : at + 1] = [call]
    return kept


def _is_within(part: Call, whole: Call) -> bool:
    return replace(part, arguments={**whole.arguments, **part.arguments}) == whole


def _numbers_left(request: str, written: str) -> set[float]:
    used = numbers_in(written)
    numbers = [_forms(match) for match in _NUMBER.finditer(request)]
    # A number that the request lacks may have been worked out from those that seem unused.
    if used - numbers_in(request).union(*numbers):
        return set()
    return {form for forms in numbers if not forms & used for form in forms}


def _names_left(request: str, written: str) -> set[str]:
    """Those in quotes, and those that stand as a used one does: `to Rome`, and then `to Oslo`."""
    found = [(m[1], m[2].lower()) for m in _NAME.finditer(request) if not is_time(m[2])]
    leads = {lead for lead, name in found if name in written}
    alike = {name for lead, name in found if leads and lead in (*leads, "and")}
    quoted = {match[2].lower().partition(",")[0] for match in _QUOTED.finditer(request)}
    return {name for name in alike | quoted if name not in written}


def _forms(number: re.Match[str]) -> set[float]:
    value = float(number[1].replace(",", "") + (number[2] or ""))
    return {value, round(value / 100, 12)} if number[3] else {value}


def _values(value: Any) -> Iterator[GivenValue]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _values(member)
    elif isinstance(value, str):
        yield value.lower()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield abs(value)
