"""Cron schedules in a user's time zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cron_descriptor import Options, get_description
from croniter import CroniterError, croniter

from relay.errors import RelayError
from relay.text import clipped

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def next_times(schedule: str, zone: ZoneInfo, after: datetime, count: int = 1) -> list[datetime]:
    """When clocks change, a time of day still comes once. A skipped one comes an hour later."""
    fields = _fields(schedule)
    start = after.astimezone(zone)
    is_time_of_day = "*" not in fields[-4]
    times: list[datetime] = []
    try:
        base = start.replace(tzinfo=None) if is_time_of_day else start
        ticks = croniter(" ".join(fields), base, second_at_beginning=True)
        while len(times) < count:
            tick = ticks.get_next(datetime)
            tick = (tick.replace(tzinfo=zone, fold=0) if is_time_of_day else tick).astimezone(UTC)
            if tick > (times[-1] if times else after):
                times.append(tick)
    except (CroniterError, ValueError):
        raise _refusal(schedule, "has a field out of range, or never comes") from None
    return [time.astimezone(zone) for time in times]


def in_words(schedule: str) -> str:
    options = Options(use_24hour_time_format=True, locale_code="en_US")
    try:
        return str(get_description(" ".join(_fields(schedule)), options))
    except Exception:  # It raises plain exceptions for forms that it has no words for.
        return schedule


def _fields(schedule: str) -> list[str]:
    fields = _NICKNAMES.get(schedule.strip().lower(), schedule).split()
    if len(fields) not in (5, 6):
        raise _refusal(schedule, "does not have five fields")
    # These two would give each process, or each reading, other times.
    if any(field.lower().partition("(")[0].partition("/")[0] in ("r", "h") for field in fields):
        raise _refusal(schedule, "has a random field")
    return fields


def _refusal(schedule: str, cause: str) -> RelayError:
    form = "minute, hour, day, month and weekday, as in `0 8 * * mon-fri`"
    return RelayError(f"The schedule `{clipped(schedule)}` {cause}. Write {form}.")
