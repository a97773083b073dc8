"""Values that the relay works out from what a model wrote."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from relay import Caller
from tests.support import manifest

PNG = b"\x89PNG\0\r\n\xff"


async def test_base64_is_applied_by_the_relay(load):
    args = [
        {"name": "text", "encoding": "base64", "max": 4},
        {"name": "f", "type": "file", "encoding": "base64"},
    ]
    relay = load(manifest(method="POST", args=args))
    asset = await relay.attach(PNG, "a.png")
    result = await relay.execute(f"!api go text=Café f={asset.handle}")
    assert json.loads(result.request.body) == {"text": "Q2Fmw6k=", "f": "iVBORwANCv8="}


@pytest.mark.parametrize(
    ("fields", "written", "sent_value"),
    [
        ({"format": "date-time"}, "2027-01-15", "2027-01-15T00:00:00+01:00"),
        ({"format": "date-time"}, "2027-07-15 09:30", "2027-07-15T09:30:00+02:00"),
        ({"format": "date-time"}, "now-1h10m", "2026-12-25T10:50:00+01:00"),
        ({"format": "date-time"}, "2027-01-15T01:02:03.5Z", "2027-01-15T01:02:03.5Z"),
        ({"format": "date"}, "tomorrow", "2026-12-26"),
        ({"format": "unix-time", "type": "integer"}, "2027-01-15T00:00Z", 1799971200),
        ({"format": "date-time"}, "01/02/2027", None),
        ({"format": "date-time"}, "now-999999999w", None),
    ],
)
async def test_times(load, fields, written, sent_value):
    relay = load(manifest(method="POST", args=[{"name": "at", **fields}]))
    caller = Caller(now=datetime(2026, 12, 25, 12, tzinfo=ZoneInfo("Europe/Paris")))
    request = (await relay.execute(f"!api go at={written}", caller=caller)).request
    assert (request and json.loads(request.body)["at"]) == sent_value


@pytest.mark.parametrize(
    ("written", "read"), [("Front, back", ["front", "back"]), ("left,right", ["left,right"])]
)
def test_commas_divide_quoted_choices_unless_the_whole_is_one(load, written, read):
    choices = ["front", "back", "left", "right", "left,right"]
    sides = {"name": "sides", "type": "array", "items": {"type": "string", "enum": choices}}
    [call] = load(manifest(args=[sides])).parse(f'!api go sides="{written}"')
    assert call.arguments == {"sides": read}
    assert call.error is None
