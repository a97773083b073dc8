"""The bundled calendar plugin on a real CalDAV server."""

import re
import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import pytest
import vobject

from relay import Call, Caller, Relay
from tests.support import services

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("calendar")]
# The clocks go forward in the night after it.
CALLER = Caller(now=datetime(2027, 3, 27, 12, tzinfo=ZoneInfo("Europe/Berlin")))
TITLE = "Lunch; Ada, Bo & <Cy> {notes}"
NOTES = "Bring:\n- tea, milk;\n- C:\\New\\name\n" + "Grüße, 日本語 " * 12 + "\nEND:VEVENT"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.radicale(tmp_path_factory.mktemp("radicale")) as url:
        yield url


@pytest.fixture
def dav(server):
    base = f"{server}/ada/{uuid.uuid4()}/"
    with httpx.Client(base_url=base, auth=("ada", services.PASSWORD)) as client:
        client.request("MKCALENDAR", "").raise_for_status()
        yield client


@pytest.fixture
async def run(dav):
    secrets = {"calendar": {"username": "ada", "password": services.PASSWORD}}
    settings = {"calendar": {"url": str(dav.base_url)}}
    async with Relay.load("calendar", settings=settings, secrets=secrets) as relay:

        async def run(command, expect="ok", **arguments):
            line = str(Call("calendar", command, arguments))
            result = await relay.execute(line, approve=True, caller=CALLER)
            assert result.status == expect, result.text
            return result.text

        yield run


def put(dav, name, *lines):
    event = ["BEGIN:VEVENT", f"UID:{name}", "DTSTAMP:20270101T000000Z", *lines, "END:VEVENT"]
    text = "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:test", *event, "END:VCALENDAR"])
    dav.put(f"{name}.ics", content=text).raise_for_status()


async def test_an_event_keeps_its_text_and_its_time(run, dav):
    times = {"start": "tomorrow 09:00", "end": "tomorrow 10:30"}
    created = await run("create-event", title=TITLE, notes=NOTES, **times)
    assert created == "The event was created."
    [stored] = vobject.readOne(dav.get("").text).vevent_list
    assert stored.summary.value == TITLE
    assert stored.description.value == NOTES
    assert stored.dtstart.value.isoformat() == "2027-03-28T07:00:00+00:00"
    assert "location" not in stored.contents

    listed = await run("list-events", to="2d")
    assert TITLE in listed
    assert NOTES.split("\n")[2] in listed
    assert "start: 2027-03-28T09:00:00+02:00" in listed
    assert not re.search(rf"DTSTART|multistatus|{stored.uid.value}", listed)


async def test_a_range_lists_each_occurrence_in_order(run, dav):
    start, end = (
        "DTSTART;TZID=Europe/Berlin:20270301T100000",
        "DTEND;TZID=Europe/Berlin:20270301T101500",
    )
    put(dav, "weekly", start, end, "RRULE:FREQ=WEEKLY", "SUMMARY;LANGUAGE=en:Stand-up")
    put(dav, "off", "DTSTART:20270323T100000Z", "DURATION:PT1H", "STATUS:CANCELLED", "SUMMARY:Off")
    await run("create-all-day-event", title="Fair", date="2027-03-24", days=2)
    assert (
        await run("list-events", **{"from": "2027-03-20", "to": "2027-04-01"})
    ).splitlines() == [
        "start|end|title",
        "2027-03-22T10:00:00+01:00|2027-03-22T10:15:00+01:00|Stand-up",
        "2027-03-24|P2D|Fair",
        "2027-03-29T10:00:00+02:00|2027-03-29T10:15:00+02:00|Stand-up",
    ]


async def test_an_empty_range_says_so(run):
    assert await run("list-events", to="1w") == "No events."


async def test_the_same_call_sent_twice_makes_one_event(run, dav):
    await run("create-event", title="Tea", start="2h", end="3h")
    assert "created already" in await run(
        "create-event", "failed", title="Tea", start="2h", end="3h"
    )
    assert dav.get("").text.count("BEGIN:VEVENT") == 1
