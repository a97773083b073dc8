"""Times as models write them, made into what an API's `format` demands."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Any

from relay.manifest.schemas import Shape

EXAMPLE_TIME = datetime(2025, 3, 4, 9, 0, tzinfo=UTC)
"""The `now` of a manifest's examples, in the prompt and in tests."""

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_RELATIVE = re.compile(
    r"(now|today|tomorrow|yesterday)(?:\(\))? ?(?:([+-]) ?((?:\d{1,9}[smhdw]){1,5}))?"
)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def with_times(value: Any, shape: Shape, now: datetime) -> Any:
    """What is not understood is left as it is, for validation to name."""
    if not shape.schema:
        return value
    if isinstance(value, list):
        return [with_times(item, shape.item, now) for item in value]
    if isinstance(value, dict):
        return {key: with_times(item, shape.member(key), now) for key, item in value.items()}
    form = shape.get("format")
    if form not in ("date", "date-time", "unix-time") or not isinstance(value, str):
        return value
    if form == "date-time" and _RFC_3339.fullmatch(value):
        return value
    try:
        moment = _moment(value.strip(), now)
        if form == "date-time":
            return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        if form == "date":
            return moment.date().isoformat()
        return (
            str(int(moment.timestamp())) if shape.types == {"string"} else int(moment.timestamp())
        )
    except (ValueError, OverflowError):
        return value


def _moment(text: str, now: datetime) -> datetime:
    if re.fullmatch(r"\d{9,10}", text):
        return datetime.fromtimestamp(int(text), UTC)
    if not (match := _RELATIVE.fullmatch(text.lower())):
        written = datetime.fromisoformat(text.upper())
        return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
    word, sign, amounts = match.groups()
    seconds = sum(int(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+)(\w)", amounts or ""))
    shift = timedelta(seconds=-seconds if sign == "-" else seconds)
    if word == "now":
        # In UTC, so that an hour is an hour on the night that the clocks change.
        return (now.astimezone(UTC) + shift).astimezone(now.tzinfo)
    return datetime.combine(now.date() + timedelta(_DAYS[word]), time(), now.tzinfo) + shift
