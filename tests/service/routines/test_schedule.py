from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from relay import RelayError
from relay.service.routines.schedule import in_words, next_times

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("schedule", "start", "times"),
    [
        ("0 8 * * *", "03-27T00:00+01:00", ["03-27T08:00+01:00", "03-28T08:00+02:00"]),
        ("30 2 * * *", "03-27T12:00+01:00", ["03-28T03:30+02:00", "03-29T02:30+02:00"]),
        ("30 2 * * *", "10-30T12:00+02:00", ["10-31T02:30+02:00", "11-01T02:30+01:00"]),
        ("30 2 * * *", "10-31T02:10+01:00", ["11-01T02:30+01:00"]),
        ("30 * * * *", "10-31T02:00+02:00", ["10-31T02:30+02:00", "10-31T02:30+01:00"]),
        ("30 2,3 * * *", "03-28T00:00+01:00", ["03-28T03:30+02:00", "03-29T02:30+02:00"]),
    ],
)
def test_times_across_a_change_of_the_clocks(schedule, start, times):
    found = next_times(schedule, BERLIN, datetime.fromisoformat(f"2027-{start}"), len(times))
    assert [one.isoformat(timespec="minutes")[5:] for one in found] == times


@pytest.mark.parametrize("schedule", ["", "every day", "61 * * * *", "0 0 31 2 *", "R * * * *"])
def test_a_faulty_schedule_is_explained(schedule):
    with pytest.raises(RelayError, match="Write minute, hour"):
        next_times(schedule, BERLIN, datetime.now(BERLIN))


def test_a_schedule_in_words():
    assert in_words("0 8 * * mon-fri") == "At 08:00, Monday through Friday"
