"""Times of day, as every time since midnight that the words can mean. A night runs past 24:00."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from relay.calls.due.phrase import Phrase, UnclearTimeError

_HOUR = timedelta(hours=1)
_PERIODS = {"morning": (0, 12), "afternoon": (12, 19), "evening": (16, 25), "night": (16, 29)}
NIGHT_ENDS = _PERIODS["night"][1] - 24
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h ]?(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?|h)?"
    r"(?: ?oclock)?(?: ?(?P<half>[ap])m)?"
)
# A number is surely a time of day after `at`, or with a colon, `o'clock`, `am` or `pm`.
_MARKED = rf"(?:at |(?=^\d\d? \d\d ?[ap]m|\d\d?:\d|[\d.]+ ?(?:[ap]m|oclock)\b)){_CLOCK}"
_OFFSET = r"(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ABBREVIATIONS = {
    "America/New_York": ("et", "est", "edt"),
    "America/Chicago": ("ct", "cst", "cdt"),
    "America/Denver": ("mt", "mst", "mdt"),
    "America/Los_Angeles": ("pt", "pst", "pdt"),
    "Europe/London": ("bst",),
    "Europe/Paris": ("cet", "cest"),
    "Europe/Athens": ("eet", "eest"),
    "Asia/Tokyo": ("jst",),
    "Australia/Sydney": ("aest", "aedt"),
}


def take_zone(phrase: Phrase, now: datetime) -> tzinfo | None:
    """An abbreviation stands for its region's clocks, as people write `EST` all year."""
    phrase.rest = re.sub(r"(:\d\d(?:\.\d+)?|[ap]m)(?=z\b|[+-]\d)", r"\1 ", phrase.rest)
    # Without an ISO date, `10:00-11:00` is a range.
    mark = "" if _ISO_DATE.search(phrase.rest) else r"(?=utc|gmt|\+\d\d:?\d\d|-\d{4})"
    if match := phrase.take(mark + _OFFSET):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(-offset if match["sign"] == "-" else offset)
    if phrase.take("z|utc|gmt"):
        return UTC
    if phrase.take(rf"(?:my|local) time|{re.escape((now.tzname() or 'local').lower())}"):
        return now.tzinfo
    for name, abbreviations in _ABBREVIATIONS.items():
        if phrase.take("|".join(abbreviations)):
            return ZoneInfo(name)
    if match := phrase.take(r"[a-z]+/[a-z_/-]+"):
        return ZoneInfo({name.lower(): name for name in available_timezones()}[match[0]])
    return None


def take_clocks(phrase: Phrase, *, is_marked: bool) -> list[timedelta]:
    """Unless the time must be marked as one, any number is taken for an hour."""
    has_iso_date = _ISO_DATE.search(phrase.rest)
    shift = _take_minutes(phrase)
    if phrase.take(r"(?:12 )?(?:noon|midday)"):
        return [12 * _HOUR + shift]
    if phrase.take(r"(?:12 )?midnight"):
        return [shift, 24 * _HOUR + shift]
    if not (match := phrase.take(_MARKED if is_marked else _CLOCK)):
        return []
    hour = int(match["hour"])
    shift += timedelta(minutes=int(match["minute"] or 0), seconds=int(match["second"] or 0))
    if hour * _HOUR + shift > 24 * _HOUR or (match["half"] == "a" and hour > 12):
        raise ValueError("No clock shows that.")
    is_iso = has_iso_date and re.search(r"\d\d:\d\d", match[0])
    if match["half"]:
        hours = [hour % 12 + (12 if match["half"] == "p" else 0)]
    elif hour > 12 or match["hour"].startswith("0") or is_iso:
        hours = [hour]
    else:
        hours = [hour % 12, hour % 12 + 12]
    # `10 to 12am` is late in the day, and not in the day before.
    return [
        hour * _HOUR + shift + (24 * _HOUR if not hour and shift.days < 0 else timedelta())
        for hour in hours
    ]


def take_period(phrase: Phrase) -> str | None:
    match = phrase.take("|".join(_PERIODS))
    return match[0] if match else None


def within(period: str, clocks: list[timedelta]) -> list[timedelta]:
    if not clocks:
        raise UnclearTimeError("names no hour")
    start, end = _PERIODS[period]
    both_days = {*clocks, *(clock + 24 * _HOUR for clock in clocks)}
    if not (found := [clock for clock in both_days if start <= clock / _HOUR < end]):
        raise UnclearTimeError(f"names an hour that is not in the {period}")
    return found


def _take_minutes(phrase: Phrase) -> timedelta:
    """Leaves `at 5` of `quarter past 5`."""
    match = re.search(
        r"(?<!\S)(?:a )?(half|quarter|[1-5]?\d)( min(?:ute)?s?)? (past|to) "
        r"(?=(\d\d?)(?: |[ap]m|$)|noon|midday|midnight)",
        phrase.rest,
    )
    if not match:
        return timedelta()
    count, unit, side, hour = match.groups()
    minutes = {"half": 30, "quarter": 15}.get(count) or int(count)
    if side == "to" and hour and not unit and (minutes % 5 or minutes < int(hour)):
        raise ValueError("`9 to 5` and `10 to 11` may be ranges.")
    phrase.rest = phrase.rest.replace(match[0], "at ", 1)
    return timedelta(minutes=-minutes if side == "to" else minutes)
