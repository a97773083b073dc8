import json
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from relay import Caller
from relay.plugins.tasks.due import parse_due
from tests.support import manifest

# The clocks go forward in the night after it.
NOW = datetime(2027, 3, 27, 23, 30, tzinfo=ZoneInfo("Europe/Paris"))


@pytest.fixture
def preview(load):
    async def preview(written, **fields):
        args = [{"name": "at", "format": "date-time", **fields}, {"name": "n"}]
        relay = load(manifest(method="POST", args=args))
        return await relay.preview(f"!api go at={written} n=1", caller=Caller(now=NOW))

    return preview


@pytest.mark.parametrize(
    ("written", "fields", "expected"),
    [
        ("2h", {}, "2027-03-28T01:30:00+01:00"),
        ("+4h", {}, "2027-03-28T04:30:00+02:00"),
        ("in 90m", {}, "2027-03-28T01:00:00+01:00"),
        ('"1 hour 5 minutes ago"', {}, "2027-03-27T22:25:00+01:00"),
        ("-1d", {}, "2027-03-26T23:30:00+01:00"),
        ("tomorrow 09:00", {}, "2027-03-28T09:00:00+02:00"),
        ('"Today at 12:15am"', {}, "2027-03-27T00:15:00+01:00"),
        ('"tomorrow 9:00+45m"', {}, "2027-03-28T09:45:00+02:00"),
        ("1d", {"format": "date"}, "2027-03-28"),
        ("2h", {"format": "unix-time", "type": "integer"}, int(NOW.timestamp()) + 7200),
        ("tomorrow 09:00", {"format": "unix-time", "type": "integer"}, 1806217200),
    ],
)
async def test_a_time_is_read(preview, written, fields, expected):
    assert json.loads((await preview(written, **fields)).request.body)["at"] == expected


@pytest.mark.parametrize("written", ["soon", "1M", "2ms", '"tomorrow 25:00"', '"today 13pm"'])
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"format": "date"},
        {"format": "unix-time", "type": "integer"},
        {"format": "list", "type": "array", "items": {"format": "date-time"}},
    ],
)
async def test_the_error_lists_the_forms(preview, written, fields):
    result = await preview(written, **fields)
    assert result.status == "invalid"
    assert '"tomorrow 09:00", or a duration' in result.text


@pytest.mark.parametrize(
    ("text", "due"),
    [("4h", datetime(2027, 3, 28, 4, 30, tzinfo=NOW.tzinfo)), ("-1d", date(2027, 3, 26))],
)
def test_a_task_is_due_after_a_duration(text, due):
    assert parse_due(text, NOW) == due
