"""Times as models write them, made into what an API's `format` demands."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Any

import tzlocal

from relay.manifest.schemas import Shape

EXAMPLE_TIME = datetime(2025, 3, 4, 9, 0, tzinfo=UTC)
"""The `now` of a manifest's examples, in the prompt and in tests."""

TIME_FORMATS = ("date", "date-time", "unix-time")
ACCEPTED_TIMES = (
    "2027-01-15, 2027-01-15T09:00 (with or without an offset), now, today, yesterday, "
    '"tomorrow 09:00", or a duration from now in s, m, h, d or w: 2h, "in 90m", -1d, now-1h30m'
)

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_AMOUNT = re.compile(r"([0-9]{1,9}) ?([smhdw])")
_UNIT = r"(?:(?:sec|second|min|minute|hr|hour|day|week)s?|[smhdw])"
_SPAN = rf"(?:[0-9]{{1,9}} ?{_UNIT} ?){{1,5}}"
_DURATION = re.compile(rf"(?:in |\+)?{_SPAN}|(?P<past>-{_SPAN}|{_SPAN}ago)")
_RELATIVE = re.compile(
    r"(?:now(?:\(\))?|(?P<day>today|tomorrow|yesterday)(?:\(\))?"
    r"(?: (?:at )?(?P<clock>[0-9]{1,2}(?::[0-9]{2}){1,2}|[0-9]{1,2}(?::[0-9]{2})? ?[ap]m))?)"
    rf" ?(?:(?P<sign>[+-]) ?(?P<span>{_SPAN}))?"
)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def local_now() -> datetime:
    """In this machine's zone. An offset alone would not know when the clocks change."""
    try:
        return datetime.now(tzlocal.get_localzone())
    except (LookupError, ValueError, OSError):
        return datetime.now().astimezone()


def with_times(value: Any, shape: Shape, now: datetime) -> Any:
    """What is not understood is left as it is, for validation to name."""
    if not shape.schema:
        return value
    if isinstance(value, list):
        if not shape.item.may_have_format:
            return value
        return [with_times(item, shape.item, now) for item in value]
    if isinstance(value, dict):
        return {key: with_times(item, shape.member(key), now) for key, item in value.items()}
    form = shape.get("format")
    if form not in TIME_FORMATS or not isinstance(value, str):
        return value
    if form == "date-time" and _RFC_3339.fullmatch(value):
        return value
    try:
        # Without a zone, `-1d` is yesterday even after a day of 23 hours.
        moment = _moment(value.strip(), now.replace(tzinfo=UTC) if form == "date" else now)
        if form == "date-time":
            return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        if form == "date":
            return moment.date().isoformat()
        return (
            str(int(moment.timestamp())) if shape.types == {"string"} else int(moment.timestamp())
        )
    except (ValueError, OverflowError):
        return value


def _after_duration(text: str, now: datetime) -> datetime | None:
    """None if the text is not a duration. Raises `OverflowError`."""
    # `1M` is a month to many.
    if re.search(r"[0-9 ]M(?![A-Za-z])", text) or not (match := _DURATION.fullmatch(text.lower())):
        return None
    return _later(now, _shift(match[0], is_past=bool(match["past"])))


def _moment(text: str, now: datetime) -> datetime:
    if re.fullmatch(r"\d{9,10}", text):
        return datetime.fromtimestamp(int(text), UTC)
    if moment := _after_duration(text, now):
        return moment
    if not (match := _RELATIVE.fullmatch(text.lower())):
        written = datetime.fromisoformat(text.upper())
        return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
    shift = _shift(match["span"] or "", is_past=match["sign"] == "-")
    if not match["day"]:
        return _later(now, shift)
    day = now.date() + timedelta(_DAYS[match["day"]])
    return datetime.combine(day, _clock(match["clock"] or "0:00"), now.tzinfo) + shift


def _shift(span: str, *, is_past: bool) -> timedelta:
    seconds = sum(int(count) * _UNITS[unit] for count, unit in _AMOUNT.findall(span))
    return timedelta(seconds=-seconds if is_past else seconds)


def _later(now: datetime, shift: timedelta) -> datetime:
    # In UTC, so that an hour is an hour on the night that the clocks change.
    return (now.astimezone(UTC) + shift).astimezone(now.tzinfo)


def _clock(text: str) -> time:
    hour, minute, second = [*map(int, re.findall("[0-9]+", text)), 0, 0][:3]
    if text.endswith("m"):
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if text.endswith("pm") else 0)
    return time(hour, minute, second)
