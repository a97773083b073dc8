"""Due dates as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from relay.calls.times import after_duration

_AMBIGUOUS = re.compile(r"\b(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b|(?<![\d/])(\d\d?)/(\d\d?)\b(?!/)")
_BARE_HOUR = re.compile(r"\bat (\d{1,2})$")
_TIME_OF_DAY = re.compile(r"\d:\d\d|\d ?[ap]\.?m\b|hour|min|noon|night|morning|evening|\bnow\b")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def parse_due(text: str, now: datetime) -> date | datetime:
    """A `date` if no time of day was given. The `ValueError` says what to write instead."""
    words = _BARE_HOUR.sub(r"at \1:00", " ".join(text.lower().split()))
    # Days and weeks give a date, as `in 2 days` does below.
    with suppress(OverflowError):
        if re.search(r"\d ?[smh]", words) and (moment := after_duration(text.strip(), now)):
            return moment.replace(microsecond=0)
        if moment := after_duration(text.strip(), now.replace(tzinfo=UTC)):
            return moment.date()
    if numbers := _AMBIGUOUS.search(words):
        first, second = (int(number) for number in numbers.groups() if number)
        if first != second and max(first, second) <= 12:
            raise ValueError(f"`{text}` could be day-month or month-day; write it as YYYY-MM-DD.")
    # Imported late: it takes a while to load, and most calls have no date.
    import dateparser

    found: datetime | None = dateparser.parse(
        words,
        languages=["en"],
        settings={"RELATIVE_BASE": now.replace(tzinfo=None), "PREFER_DATES_FROM": "future"},
    )
    if found is None or not 1970 < found.year < 9999:
        raise ValueError(f"`{text}` is not a date; try `tomorrow 5pm`, `friday` or `2027-01-15`.")
    timed = bool(_TIME_OF_DAY.search(words))
    # Said on a Friday, "Friday" is today until that time has passed.
    if _WEEKDAYS[now.weekday()] in words and not re.search(r"next|week|\d{4}", words):
        sooner = found - timedelta(weeks=1)
        if sooner.date() == now.date() and (not timed or sooner.time() > now.time()):
            found = sooner
    if not timed:
        return found.date()
    return found.astimezone(now.tzinfo) if found.tzinfo else found.replace(tzinfo=now.tzinfo)


def due_text(due: date | datetime, now: datetime) -> str:
    """Says `today` outright, since models are poor at comparing dates."""
    moment = due.astimezone(now.tzinfo) if isinstance(due, datetime) else None
    day = moment.date() if moment else due
    days = (day - now.date()).days
    name = {0: "today", 1: "tomorrow", -1: "yesterday"}.get(days) or _WEEKDAYS[
        day.weekday()
    ].title()
    return f"{name}, {day}" + (f" {moment:%H:%M}" if moment else "")
