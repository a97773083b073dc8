"""Days, as every date that the words can mean."""

from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from relay.calls.due.phrase import Phrase, UnclearTimeError
from relay.calls.due.spans import TimeSpan

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:[ /-](?:(?P<year>\d{4})|(?P<which>this|next) year))?"
_NAMED = {"yesterday": -1, "today": 0, "tomorrow": 1}
_WEEK = timedelta(weeks=1)
# A date that has passed so lately is as likely a slip as a plan for next year.
_LATELY = timedelta(days=31)


@dataclass(frozen=True)
class Days:
    dates: list[date]
    repeat: timedelta | None = None
    """When the same words come round again, as `Friday` does after a week."""


def take_days(phrase: Phrase, today: date) -> Days | None:
    weekday = phrase.take(
        rf"(?:(?P<which>this coming|this|coming|next|last) )?(?P<name>{_WEEKDAY})"
    )
    dates = _take_named(phrase, today) or _take_date(phrase, today)
    if not weekday:
        dates = dates or _take_rough(phrase, today)
        return Days(dates) if dates else None
    number = [name[:3].lower() for name in WEEKDAYS].index(weekday["name"][:3])
    if not dates:
        return _weekday(phrase, number, weekday["which"], today)
    if fitting := [day for day in dates if day.weekday() == number]:
        return Days(fitting)
    raise UnclearTimeError(f"names a {WEEKDAYS[number]}, and the date is {day_text(dates[0])}")


def day_text(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()]} {day:%Y-%m-%d}"


def _weekday(phrase: Phrase, number: int, which: str | None, today: date) -> Days:
    this_week = today + timedelta(number - today.weekday())
    coming = today + timedelta((number - today.weekday()) % 7)
    if week := phrase.take("(this|next) week"):
        return Days([this_week if week[1] == "this" else this_week + _WEEK])
    if which == "last":
        return Days([coming - _WEEK])
    if which != "next":
        return Days([coming], _WEEK)
    if coming == today:
        return Days([coming + _WEEK])
    # To some it is the first such day, and to others the one in the week after this.
    is_near = coming == this_week or coming - today == timedelta(1)
    return Days([coming, coming + _WEEK] if is_near else [coming])


def _take_named(phrase: Phrase, today: date) -> list[date]:
    match = phrase.take("|".join(_NAMED))
    if not match:
        return []
    day = today + timedelta(_NAMED[match[0]])
    # Relay itself writes `today, 2027-01-15`.
    if (written := _take_date(phrase, today)) and day not in written:
        raise UnclearTimeError(f"names two days, {day_text(day)} and {day_text(written[0])}")
    return [day]


def _take_date(phrase: Phrase, today: date) -> list[date]:
    if match := phrase.take(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)"):
        return [date(*map(int, match.groups()))]
    if match := phrase.take(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)|(\d\d?)/(\d\d?)"):
        first, second, *year = (int(number) for number in match.groups() if number)
        return _either_order(first, second, year[0] if year else None, today)
    if match := phrase.take(rf"{_DAY}(?: of |[ /-])?{_MONTH}{_YEAR}") or phrase.take(
        rf"{_MONTH}(?: the |[ /-])?{_DAY}{_YEAR}"
    ):
        month, day = _MONTHS.index(match["month"][:3]) + 1, int(match["day"])
        if match["year"] or match["which"]:
            return [date(int(match["year"] or today.year + (match["which"] == "next")), month, day)]
        return [_without_year(month, day, today)]
    if match := phrase.take(r"(?:the |(?=\d+[a-z]))" + _DAY):
        if month_named := phrase.take("(this|next) month"):
            start = TimeSpan(months=int(month_named[1] == "next")).after(today)
            return [start.replace(day=int(match["day"]))]
        return [_next(None, int(match["day"]), today)]
    return []


def _take_rough(phrase: Phrase, today: date) -> list[date]:
    if match := phrase.take(r"(?:end|last day) of (?:the |this |(next ))?month"):
        day = TimeSpan(months=1 if match[1] else 0).after(today)
        return [day.replace(day=monthrange(day.year, day.month)[1])]
    if phrase.take(r"end of (?:the |this )?year"):
        return [date(today.year, 12, 31)]
    if phrase.take(r"end of (?:the )?day|eod"):
        return [today]
    if phrase.take(r"(?:this )?weekend"):
        return [today + timedelta(number - today.weekday()) for number in (5, 6)]
    if match := phrase.take("next (week|month|year)"):
        spans = {
            "week": TimeSpan(length=_WEEK),
            "month": TimeSpan(months=1),
            "year": TimeSpan(months=12),
        }
        return [spans[match[1]].after(today)]
    return []


def _either_order(first: int, second: int, year: int | None, today: date) -> list[date]:
    found = []
    for month, day in ((first, second), (second, first)):
        with suppress(ValueError):
            if year is None:
                found.append(_next(month, day, today))
            else:
                found.append(date(year + 2000 if year < 100 else year, month, day))
    if not found:
        raise ValueError("No calendar has that day.")
    if year is None and len(set(found)) == 1:
        return [_without_year(found[0].month, found[0].day, today)]
    return found


def _without_year(month: int, day: int, today: date) -> date:
    coming, recent = _next(month, day, today), _next(month, day, today - _LATELY)
    if recent < today:
        raise UnclearTimeError(f"could be {day_text(recent)}, which is past, or {day_text(coming)}")
    return coming


def _next(month: int | None, day: int, start: date) -> date:
    """The first such date from `start` on. A 29 February can be eight years away."""
    for ahead in range(8 * 12 + 1):
        with suppress(ValueError):
            found = TimeSpan(months=ahead).after(start).replace(day=day)
            if found >= start and month in (None, found.month):
                return found
    raise ValueError("No calendar has that day.")
