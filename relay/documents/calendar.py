"""iCalendar as a tree of elements. A property's parameters are its attributes."""

import re
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import lru_cache

from relay import extras
from relay.documents.fields import UnreadableError
from relay.documents.tree import Element, Name

CALENDAR_START = re.compile(r"\s*BEGIN:VCALENDAR", re.IGNORECASE)
_DEEPEST = 10
_TIME = re.compile(r"[0-9]{8}(T[0-9]{6}Z?)?")
_TIMES = {"dtstart", "dtend", "dtstamp", "due", "completed", "created", "last-modified"}
_TIMES |= {"recurrence-id", "exdate", "rdate"}


def read_calendar(text: str, zone: tzinfo | None) -> list[Element]:
    """Times are given in `zone`, if there is one."""
    if advice := extras.missing("calendar", "Reading iCalendar"):
        raise UnreadableError(f"holds iCalendar. {advice.rstrip('.')}")
    # Imported late, as few APIs need it. Its `Calendar` would drop a faulty line, and would
    # keep one reply's time zones for all later replies.
    from icalendar.parser import Contentlines

    try:
        unfolded = Contentlines.from_ical(text.strip())  # type: ignore[no-untyped-call]
        lines = [line.parts() for line in unfolded if line]
    except ValueError:
        # The library's message quotes the line, which may be hidden.
        raise UnreadableError("is not valid iCalendar (a line is not NAME:value)") from None
    opened = [Element(Name(""))]
    for name, parameters, value in lines:
        if name.upper() == "BEGIN":
            opened.append(Element(Name(value.strip().lower() or "component")))
            opened[-2].children.append(opened[-1])
        elif name.upper() != "END":
            own = {key.lower(): one for key, one in parameters.items()}
            opened[-1].children += _properties(name.lower(), own, value, zone)
        elif len(opened) == 1 or opened.pop().name.local != value.strip().lower():
            raise UnreadableError("is not valid iCalendar (an END does not match its BEGIN)")
        if len(opened) > _DEEPEST:
            raise UnreadableError(f"is nested more than {_DEEPEST} components deep")
    if len(opened) > 1:
        raise UnreadableError("is not valid iCalendar (a BEGIN has no END)")
    return opened[0].children


def _properties(
    name: str, parameters: dict[str, str | list[str]], value: str, zone: tzinfo | None
) -> list[Element]:
    if name in _TIMES and all(map(_TIME.fullmatch, value.split(","))):
        with suppress(ValueError, OverflowError):
            stated = str(parameters.get("tzid", ""))
            return [Element(Name(name), _time(one, stated, zone)) for one in value.split(",")]
    attributes = [
        Element(Name(f"@{key}"), item)
        for key, items in parameters.items()
        for item in (items if isinstance(items, list) else [items])
    ]
    return [Element(Name(name), value, attributes)]


def _time(text: str, stated: str, zone: tzinfo | None) -> str:
    if "T" not in text:
        return date.fromisoformat(text).isoformat()
    moment = datetime.fromisoformat(text)
    if stated and not moment.tzinfo:
        if not (own := _zone(stated)):
            return f"{moment.isoformat()} ({stated})"
        moment = moment.replace(tzinfo=own)
    return (moment.astimezone(zone) if moment.tzinfo and zone else moment).isoformat()


@lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo | None:
    """The library also knows the names that Windows gives zones."""
    from icalendar.timezone import tzp

    try:
        zone: tzinfo | None = tzp.timezone(name)
    except (OSError, ValueError):  # It is looked up as a file.
        return None
    return zone
