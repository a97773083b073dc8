"""Lengths of time: `in 2h`, `an hour and a half`, `3 weeks from`."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta

from relay.calls.due.phrase import Phrase

_SECONDS = {
    "seconds?|secs?|s": 1,
    "minutes?|mins?|m": 60,
    "hours?|hrs?|h": 3600,
    "days?|d": 86_400,
    "weeks?|wks?|w": 7 * 86_400,
    "fortnights?": 14 * 86_400,
}
_MONTHS = {"months?|mos?": 1, "years?|yrs?|y": 12}
_UNIT = f"(?:{'|'.join([*_MONTHS, *_SECONDS])})(?![a-z])"
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({_UNIT})"
_IN_DIGITS = {
    rf"\ban? (?=[a-z]{{2}})({_UNIT})": r"1 \1",
    rf"\b(?:a )?couple (?:of )?({_UNIT})": r"2 \1",
    rf"(\d+) and a half ({_UNIT})": r"\1.5 \2",
    rf"(\d+) ({_UNIT}) and a half": r"\1.5 \2",
    rf"\b(?:a )?half[ -](?:of )?(?:1 )?({_UNIT})": r"0.5 \1",
    r"\b3[ -]quarters (?:of )?1 hour": "45 min",
    r"\b(?:a |1 )?quarter[ -](?:of )?(?:1 )?hour": "15 min",
    r"\b(in \d+ ?h) ?([0-5]\d)$": r"\1 \2m",
    r"(?<!\d )\bday (after|before)\b": r"1 day \1",
}


@dataclass(frozen=True)
class TimeSpan:
    months: int = 0
    length: timedelta = timedelta()
    is_exact: bool = False
    """It is time that elapses, as `24 hours` is. `1 day` is a step in the calendar."""

    def after(self, day: date) -> date:
        year, month = divmod(day.year * 12 + day.month - 1 + self.months, 12)
        last = monthrange(year, month + 1)[1]
        return date(year, month + 1, min(day.day, last)) + self.length


def take_span(phrase: Phrase) -> TimeSpan | None:
    phrase.rest = re.sub(r"\bnow ?([+-]) ?", r"\1", phrase.rest)
    for pattern, digits in _IN_DIGITS.items():
        phrase.rest = re.sub(pattern, digits, phrase.rest)
    match = phrase.take(
        rf"(?:after |within |\+|(?P<minus>-))?(?P<amounts>{_AMOUNT}(?:(?: and)? ?{_AMOUNT})*)"
        r"(?:['’]? time| later| from now| from| after| (?P<back>ago|before))?"
    )
    if not match:
        return None
    months, seconds, is_exact = 0.0, 0.0, False
    for count, unit in re.findall(_AMOUNT, match["amounts"]):
        months += float(count) * _size(unit, _MONTHS)
        seconds += float(count) * _size(unit, _SECONDS)
        is_exact = is_exact or 0 < _size(unit, _SECONDS) < 86_400
    is_exact = is_exact or seconds % 86_400 != 0
    if months % 1 or (months and is_exact):
        raise ValueError("Months differ in length.")
    sign = -1 if match["minus"] or match["back"] else 1
    return TimeSpan(sign * int(months), timedelta(seconds=sign * round(seconds)), is_exact)


def _size(unit: str, sizes: dict[str, int]) -> int:
    return next((size for names, size in sizes.items() if re.fullmatch(names, unit)), 0)
