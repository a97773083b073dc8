"""Text bodies, and the values that the relay generates."""

import json
import re
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from icalendar import Event

from relay import Call, Caller, ManifestError, Relay
from relay.calls.templates import filled
from relay.manifest.model import Command
from tests.support import manifest
from tests.support.mcp_client import answering, over_http
from tests.support.routes import client_of, say

XML, CALENDAR = "application/xml", "text/calendar"
A, B = {"name": "a"}, {"name": "b"}
LIST, TIME = {"name": "a", "type": "array"}, {"name": "a", "format": "date-time"}
NOON = datetime(2027, 1, 15, 12, tzinfo=UTC)
TEXTS = st.text(
    st.characters(exclude_categories=("Cc", "Cs", "Cn")) | st.sampled_from("\n\t\\N,;{}<&\"'")
)


def templated(body, template, *args, **command):
    return manifest(method="POST", body=body, template=template, args=list(args), **command)


@pytest.mark.parametrize(
    ("body", "template", "args", "values", "expected"),
    [
        (XML, "<q>{a}{b}</q>", [A, B], {"a": "{b}<", "b": "&"}, "<q>{b}&lt;&amp;</q>"),
        (XML, '<q k="{a}"><b x="1">{b}</b></q>', [A, B], {}, "<q></q>"),
        (XML, '<q k="{a}"><b>{b}</b></q>', [A, B], {"a": "", "b": ""}, '<q k=""><b></b></q>'),
        (XML, "<q>{a}</q>", [A], {}, "<q></q>"),
        (XML, "<q><i>{a}</i></q>", [LIST], {"a": [1, "<"]}, "<q><i>1</i><i>&lt;</i></q>"),
        (XML, '<q t="{a:icalendar}"/>', [TIME], {"a": "2h"}, '<q t="20270115T140000Z"/>'),
        ("text/plain", "{{{a}}} {{a}}{b}", [A, B], {"a": "<,>"}, "{<,>} {a}"),
        (CALENDAR, "X:{a}\nY:{b}", [A, B], {"a": "a,b;\r\nc"}, "X:a\\,b\\;\\nc\r\n"),
        (CALENDAR, "CATEGORIES:{a}", [LIST], {"a": ["a,b", "c"]}, "CATEGORIES:a\\,b,c\r\n"),
        (CALENDAR, "URL:{a}", [A], {"a": "http://x/a,b"}, "URL:http://x/a,b\r\n"),
        (
            CALENDAR,
            "DUE:{a}",
            [TIME],
            {"a": "2027-01-15T00:30:00+01:00"},
            "DUE:20270114T233000Z\r\n",
        ),
    ],
)
async def test_a_template_is_filled(load, body, template, args, values, expected):
    relay = load(templated(body, template, *args))
    request = (await relay.preview(Call("api", "go", values), caller=Caller(now=NOON))).request
    assert request.body.decode() == expected
    assert request.headers["Content-Type"] == body


@given(TEXTS)
def test_any_text_survives_xml(text):
    text += "\r"
    command = Command(body=XML, template="<q k='{a}' l=\">{a}\">{a}</q>", args=[A])
    element = ElementTree.fromstring(filled(command, {"a": text}))
    assert element.text == text
    assert element.attrib == {"k": text, "l": f">{text}"}


@given(TEXTS)
def test_any_text_survives_icalendar_in_short_lines(text):
    command = Command(body=CALENDAR, template="BEGIN:VEVENT\nSUMMARY:{a}\nEND:VEVENT", args=[A])
    body = filled(command, {"a": text * 9}).encode()
    assert Event.from_ical(body)["summary"] == text * 9
    assert max(map(len, body.split(b"\r\n"))) <= 75


@pytest.mark.parametrize(
    ("body", "template", "text"),
    [(XML, "<q>{a}</q>", "\x0b"), (CALENDAR, "X:{a}", "\0"), (CALENDAR, "URL:{a}", "a\nX:b")],
)
async def test_a_character_that_the_format_cannot_hold_is_refused(load, body, template, text):
    result = await load(templated(body, template, A)).execute(Call("api", "go", {"a": text}))
    assert result.status == "invalid"
    assert "`a` holds the character U+00" in result.text


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (templated("text/html", "<p>{a}</p>", A), "can escape values for"),
        (templated("json", "{a}", A), "can escape values for"),
        (templated("text/xml; charset=latin-1", "<q/>"), "sent as UTF-8"),
        (templated(XML, '<?xml version="1.0" encoding="UTF-16"?><q/>'), "sent as UTF-8"),
        (templated(XML, "<q>{a</q>"), "brace without its partner"),
        (templated(XML, "<q>{text}</q>"), "`{text}` has no argument"),
        (templated(XML, "<q/>", A), "`a` would not be sent"),
        (templated(XML, "<q>{a}", A), "not valid XML"),
        (templated(XML, "<q {a}='1'/>", A), "not valid XML"),
        (templated(XML, "<q><![CDATA[{a}]]></q>", A), "cannot be escaped"),
        (templated(XML, "<q>{a}</q>", LIST), "an element to repeat"),
        (templated(XML, "<q>{a}</q>", {**A, "type": "object"}), "is an object"),
        (templated(XML, "<q>{a}</q>", {**A, "type": "file"}), "is a file"),
        (templated(XML, "<q>{a}</q>", {**A, "const": "\0"}), "The `const` of `a`"),
        (templated(XML, "<q>{a:upper}</q>", A), "Only `icalendar`"),
        (templated(XML, "<q>{a:icalendar}</q>", A), "is for a time"),
        (templated(CALENDAR, "X;CN={a}:b", A), "only in a property's value"),
        (templated(CALENDAR, "DUE;TZID=Asia/Tokyo:{a}", TIME), "remove `TZID`"),
        (manifest(args=[{**A, "generate": "guid"}]), "did you mean `uuid`"),
        (manifest(args=[{**A, "generate": "uuid", "default": "x"}]), "remove `default`"),
        (manifest(args=[{**A, "generate": "uuid", "type": "integer"}]), "does not fit"),
    ],
)
def test_a_fault_is_explained(document, words):
    with pytest.raises(ManifestError, match=re.escape(words)):
        Relay.load(document)


def with_id(**command):
    made = [{"name": "uid", "generate": "uuid"}, {"name": "at", "generate": "now"}]
    return templated("text/plain", "{uid} {at} {a}", A, *made, endpoint="/{uid}", **command)


async def test_a_generated_value_is_not_the_models_to_give(load):
    relay = load(with_id())
    assert "uid" not in relay.prompt() + json.dumps(relay.tools())
    assert (await relay.execute(Call("api", "go", {"uid": "x"}))).status == "invalid"


async def test_each_call_has_its_own_id_in_path_and_body(load):
    async def request(line="!api go a=1", **caller):
        return (
            await load(with_id()).preview(line, caller=Caller(**{"now": NOON, **caller}))
        ).request

    first = await request()
    assert first.body.decode() == f"{first.url[-36:]} 2027-01-15T12:00:00Z 1"
    assert await request() == first
    others = [
        request("!api go a=2"),
        request(user="bo"),
        request(conversation="c"),
        request(now=None),
    ]
    assert len({first.url, *[(await other).url for other in others]}) == 5


@pytest.fixture
async def bodies(serve, tmp_path):
    """What the service behind `api.json` was sent."""
    bodies = []

    async def record(request):
        bodies.append(await request.text())
        return web.Response(text="ok")

    (tmp_path / "api.json").write_text(json.dumps(with_id(url=await serve(record))))
    return bodies


async def test_the_id_that_was_approved_is_sent_after_a_restart(launch, bodies):
    first = await launch("-p", "api.json")
    async with client_of(first) as client:
        approval = (await say(client, "!api go a=x"))["approval"]
    first.kill()
    await first.wait()
    async with client_of(await launch("-p", "api.json")) as client:
        await client.post(f"/approvals/{approval['id']}", json={"approve": True})
    assert approval["request"].endswith(bodies[0])


async def test_the_id_that_an_mcp_client_approved_is_sent(launch, bodies):
    asked = []
    options = {"mode": "2026-07-28", "elicitation_callback": answering("accept", asked=asked)}
    async with over_http((await launch("-p", "api.json")).url, **options) as client:
        await client.call_tool("api__go", {"a": "x"})
    assert asked[0].endswith(bodies[0])
