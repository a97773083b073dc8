"""Due dates, as the task list reads and writes them."""

from datetime import date, datetime

from relay.calls.due.days import WEEKDAYS
from relay.calls.due.readings import resolve_due


def parse_due(text: str, now: datetime) -> date | datetime:
    """A past time is accepted, since a time may pass while its approval waits."""
    return resolve_due(text, now, may_be_past=True)


def due_text(due: date | datetime, now: datetime) -> str:
    """Says `today` outright, since models are poor at comparing dates."""
    moment = due.astimezone(now.tzinfo) if isinstance(due, datetime) else None
    day = moment.date() if moment else due
    days = (day - now.date()).days
    name = {0: "today", 1: "tomorrow", -1: "yesterday"}.get(days) or WEEKDAYS[day.weekday()]
    return f"{name}, {day}" + (f" {moment:%H:%M}" if moment else "")
