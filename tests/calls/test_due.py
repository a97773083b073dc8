"""Due times in words."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.calls.due.phrase import UnclearTimeError
from relay.calls.due.readings import resolve_due

PARIS = ZoneInfo("Europe/Paris")
SATURDAY = "2026-12-26 11:43"
BEFORE_SPRING, BEFORE_AUTUMN = "2027-03-27 23:30", "2027-10-30 23:30"
READING = re.compile(r"[A-Z][a-z]+ \d{4}-\d\d-\d\d(?: \d\d:\d\d(?: [+-]\d{4})?)?")


def resolved(text, now=SATURDAY, zone=PARIS):
    return resolve_due(text, datetime.fromisoformat(now).replace(tzinfo=zone)).isoformat()


def question(text, now=SATURDAY):
    with pytest.raises(UnclearTimeError, match="ask the user") as caught:
        resolved(text, now)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("tonight at 8", "2026-12-26T20:00"),
        ("8 tonight", "2026-12-26T20:00"),
        ("today at 5", "2026-12-26T17:00"),
        ("at 5", "2026-12-26T17:00"),
        ("half past five", "2026-12-26T17:30"),
        ("five thirty pm", "2026-12-26T17:30"),
        ("at 17h30", "2026-12-26T17:30"),
        ("ten to midnight", "2026-12-26T23:50"),
        ("tonight at 12", "2026-12-27T00:00"),
        ("tonight at 1am", "2026-12-27T01:00"),
        ("9 a.m.", "2026-12-27T09:00"),
        ("7 in the morning", "2026-12-27T07:00"),
        ("tomorrow 09:00", "2026-12-27T09:00"),
        ("quarter to six tomorrow evening", "2026-12-27T17:45"),
        ("the day after tomorrow at noon", "2026-12-28T12:00"),
        ("next week on Tuesday at 2pm", "2026-12-29T14:00"),
        ("Jan 5th, 2027 at 3:15 PM", "2027-01-05T15:15"),
        ("in 2h", "2026-12-26T13:43"),
        ("in half an hour", "2026-12-26T12:13"),
        ("in an hour and a half", "2026-12-26T13:13"),
        ("in forty-five minutes", "2026-12-26T12:28"),
        ("in 3 days at 5pm", "2026-12-29T17:00"),
        ("2026-12-30 10:30", "2026-12-30T10:30"),
        ("2026-12-30T10:30:00-05:00", "2026-12-30T16:30"),
        ("5pm EST", "2026-12-26T23:00"),
        ("9am Asia/Tokyo", "2026-12-27T01:00"),
    ],
)
def test_a_time_with_one_reading_to_come(text, due):
    assert resolved(text) == f"{due}:00+01:00"


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("December 26", "2026-12-26"),
        ("the 26th", "2026-12-26"),
        ("the 1st", "2027-01-01"),
        ("the twenty-first of March", "2027-03-21"),
        ("feb 29", "2028-02-29"),
        ("next friday", "2027-01-01"),
        ("a week from Friday", "2027-01-08"),
        ("in 2 months", "2027-02-26"),
        ("end of the month", "2026-12-31"),
    ],
)
def test_a_day(text, due):
    assert resolved(text) == due


@pytest.mark.parametrize(
    ("now", "text", "due"),
    [
        ("2026-12-26 01:00", "tonight at 8", "2026-12-26T20:00:00+01:00"),
        ("2026-12-31 23:50", "in 20 min", "2027-01-01T00:10:00+01:00"),
        ("2027-02-01 09:00", "the 31st", "2027-03-31"),
        (BEFORE_SPRING, "in 4 hours", "2027-03-28T04:30:00+02:00"),
        (BEFORE_SPRING, "in 1 day", "2027-03-28"),
        (BEFORE_SPRING, "tomorrow at 9am", "2027-03-28T09:00:00+02:00"),
        (BEFORE_AUTUMN, "in 4 hours", "2027-10-31T02:30:00+01:00"),
    ],
)
def test_at_other_hours_and_when_the_clocks_change(now, text, due):
    assert resolved(text, now) == due


@pytest.mark.parametrize(
    ("now", "text", "readings"),
    [
        (SATURDAY, "tomorrow at 3", ["2026-12-27T03:00", "2026-12-27T15:00"]),
        (SATURDAY, "tomorrow 10:30", ["2026-12-27T10:30", "2026-12-27T22:30"]),
        (SATURDAY, "Monday at midnight", ["2026-12-28T00:00", "2026-12-29T00:00"]),
        (SATURDAY, "Saturday at 9", ["2026-12-26T21:00", "2027-01-02T09:00"]),
        (SATURDAY, "next Sunday", ["2026-12-27", "2027-01-03"]),
        (SATURDAY, "3/4", ["2027-03-04", "2027-04-03"]),
        ("2026-12-26 03:00", "at 5", ["2026-12-26T05:00", "2026-12-26T17:00"]),
        ("2026-12-26 22:00", "at 5", ["2026-12-27T05:00", "2026-12-27T17:00"]),
        ("2026-12-26 01:00", "tonight at 2", ["2026-12-26T02:00", "2026-12-27T02:00"]),
        (BEFORE_SPRING, "tomorrow 2:30am", ["2027-03-28T01:30", "2027-03-28T03:30"]),
    ],
)
def test_a_question_lists_readings_that_can_be_copied(now, text, readings):
    listed = READING.findall(question(text, now))
    assert [resolved(one, now)[:16] for one in listed] == readings


def test_an_hour_that_comes_twice_is_told_apart_by_its_offset():
    listed = READING.findall(question("tomorrow 2:30am", BEFORE_AUTUMN))
    assert [resolved(one, BEFORE_AUTUMN)[11:] for one in listed] == [
        "02:30:00+02:00",
        "02:30:00+01:00",
    ]


@pytest.mark.parametrize(
    "text",
    ["today at 9am", "this morning at 9", "Dec 26 at 9am", "Dec 25", "25/12", "-1d", "2026-12-01"],
)
def test_a_past_time_gets_a_question(text):
    assert "is past" in question(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("tonight", "names no hour"),
        ("tonight at 9am", "not in the night"),
        ("Friday January 16", "Saturday 2027-01-16"),
    ],
)
def test_a_vague_or_contradictory_time_gets_a_question(text, reason):
    assert reason in question(text)


@pytest.mark.parametrize(
    "text",
    ["5", "1M", "every Monday", "feb 30", "at 25", "3 to 5pm", "today 13:00-14:00", "morgen um 8"],
)
def test_words_that_are_not_understood_are_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        resolved(text)


@given(
    st.datetimes(datetime(2026, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Europe/Dublin"]),
    st.integers(1, 3000),
)
def test_a_resolved_time_reads_as_itself_later_and_elsewhere(now, zone, minutes):
    due = resolve_due(f"in {minutes} minutes", now.astimezone(ZoneInfo(zone)))
    later = (now + timedelta(days=40)).astimezone(PARIS)
    again = resolve_due(due.isoformat(), later, may_be_past=True)
    assert again.timestamp() == int(now.timestamp()) + 60 * minutes
