"""Finds every reading of a due time, and accepts the words only if one reading is left."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from relay.calls.due.clocks import NIGHT_ENDS, take_clocks, take_period, take_zone, within
from relay.calls.due.days import Days, day_text, take_days
from relay.calls.due.phrase import Phrase, UnclearTimeError
from relay.calls.due.spans import take_span
from relay.text import clipped

DUE_FORMAT = "due-time"
"""The `format` of an argument that says when a reminder is due."""
ASK_THE_USER = "Nothing was saved. Do not choose a time yourself: ask the user when they mean."

_LONGEST = 100
_DAY = timedelta(days=1)


def resolve_due(text: str, now: datetime, *, may_be_past: bool = False) -> date | datetime:
    """A `date` if no time of day was given. The `ValueError` says what to ask or to write."""
    try:
        return _only(_readings(text, now), now, may_be_past)
    except UnclearTimeError as error:
        raise UnclearTimeError(f"`{text}` {error}. {ASK_THE_USER}") from None
    except (ValueError, OverflowError, LookupError):
        raise ValueError(
            f"`{clipped(text)}` is not a date; write one such as `tomorrow 5pm`, `friday`, "
            "`in 2 hours` or `2027-01-15`, or ask the user."
        ) from None


def _only(readings: list[date], now: datetime, may_be_past: bool) -> date:
    coming = [one for one in readings if not _is_past(one, now)]
    left = coming or readings
    if len(left) == 1 and (coming or may_be_past):
        return left[0]
    listed = " or ".join(_text(one) for one in left)
    moments = [one for one in left if isinstance(one, datetime)]
    if len({one.utcoffset() for one in moments}) > 1:
        listed += " (the clocks change in between)"
    if coming:
        raise UnclearTimeError(f"could be {listed}")
    raise UnclearTimeError(f"is past: it means {listed}, and it is now {_text(now)}")


def _readings(text: str, now: datetime) -> list[date]:
    """In order, and in the zone of `now`."""
    if len(text) > _LONGEST:
        raise ValueError("No date is that long.")
    phrase = Phrase(text)
    found = _read(phrase, now)
    if not found or not phrase.is_read or not all(1970 < one.year < 9999 for one in found):
        raise ValueError("Some words were not understood.")
    # Not by the times themselves: two that a clock shows alike compare as equal.
    distinct = {_seconds(one): one for one in found}
    return [
        one.astimezone(now.tzinfo) if isinstance(one, datetime) else one
        for _, one in sorted(distinct.items())
    ]


def _read(phrase: Phrase, now: datetime) -> list[date]:
    if unix_time := phrase.take(r"\d{10}"):
        return [datetime.fromtimestamp(int(unix_time[0]), UTC)]
    zone = take_zone(phrase, now)
    clocks = take_clocks(phrase, is_marked=True)
    span = take_span(phrase)
    if span and span.is_exact:
        # In UTC, so that an hour is an hour on the night that the clocks change.
        return [] if clocks else [now.astimezone(UTC).replace(microsecond=0) + span.length]
    if not span and not clocks and phrase.take("now"):
        return [now.replace(microsecond=0)]
    if not clocks and phrase.take("(?:this|the same) time"):
        clocks = [timedelta(hours=now.hour, minutes=now.minute)]

    # Elsewhere a bare number may be a day or a year, as in `friday 13`.
    takes_any_number = re.search(r"\b(today|tomorrow|by|around|about)\b", phrase.rest)
    period, days = take_period(phrase), take_days(phrase, now.date())
    if not clocks and (period or takes_any_number):
        clocks = take_clocks(phrase, is_marked=False)
    if span:
        days = Days([span.after(day) for day in (days.dates if days else [now.date()])])
    if period and phrase.is_read:
        clocks = within(period, clocks)
    if not clocks:
        return days.dates if days else []

    days = days or Days([now.astimezone(zone or now.tzinfo).date()], _DAY)
    if period == "night" and days.dates == [now.date()] and now.hour < NIGHT_ENDS:
        days = Days([now.date() - _DAY, now.date()])
    return _moments(days, clocks, zone or now.tzinfo, now)


def _moments(days: Days, clocks: list[timedelta], zone: tzinfo | None, now: datetime) -> list[date]:
    walls = [datetime.combine(day, time()) + clock for day in days.dates for clock in clocks]
    if days.repeat:
        past = [wall for wall in walls if _is_past(wall.replace(tzinfo=zone, fold=1), now)]
        # At noon, `at 9` is this evening. On a Friday noon, `Friday at 9` may be next week's.
        if past == walls or days.repeat > _DAY:
            walls += [wall + days.repeat for wall in past]
    # Where the clocks change, the folds differ: a time comes twice, or is skipped.
    moments = [wall.replace(tzinfo=zone, fold=fold) for wall in walls for fold in (0, 1)]
    return [moment.astimezone(UTC) for moment in moments]


def _is_past(due: date, now: datetime) -> bool:
    if isinstance(due, datetime):
        return due.timestamp() < now.replace(second=0, microsecond=0).timestamp()
    return due < now.date()


def _seconds(due: date) -> float:
    return due.timestamp() if isinstance(due, datetime) else due.toordinal() * 86_400


def _text(due: date) -> str:
    """As `resolve_due` reads it again, so that the user's choice can be copied into a call."""
    if not isinstance(due, datetime):
        return day_text(due)
    comes_twice = due.replace(fold=0).utcoffset() != due.replace(fold=1).utcoffset()
    return f"{day_text(due)} {due:%H:%M}" + (f" {due:%z}" if comes_twice else "")
