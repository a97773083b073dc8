"""XML, feeds, CSV and iCalendar are data."""

import httpx
import pytest

from relay.assets import Asset
from tests.support import manifest, sent

XML, CSV = "application/xml", "text/csv"
LAUGHS = '<!DOCTYPE a [<!ENTITY x "lol"><!ENTITY y "&x;&x;">]><a><token>s3cret</token>&y;</a>'
EVENT = "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n{}\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"


def typed(kind, body, status=200, **headers):
    return httpx.Response(status, content=body, headers={"content-type": kind, **headers})


def value(kind, body):
    data = body.encode() if isinstance(body, str) else body
    return Asset(name="file", content_type=kind, data=data).json()


def feed(*titles):
    items = "".join(f"<item><title>{title}</title><n>1</n></item>" for title in titles)
    return typed("application/rss+xml", f"<rss><channel><title>News</title>{items}</channel></rss>")


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("<a>x &amp; &#233;<![CDATA[ <y> ]]></a>", "x & é <y> "),
        ('<a id="7">\n <b>x</b>\n <c/>\n</a>', {"@id": 7, "b": "x", "c": ""}),
        ('<a unit="kg">5</a>', {"@unit": "kg", "#text": 5}),
        ("<a>Hi <b>you</b>!</a>", {"b": "you", "#text": "Hi <b/>!"}),
        ("<a><b>1</b><b/><b>2.5</b></a>", {"b": [1, None, 2.5]}),
        ("<a><b>007</b><b>12</b><ok>false</ok></a>", {"b": ["007", "12"], "ok": False}),
        ("<a><b><c>x</c></b><b><c>y</c><c>z</c></b></a>", {"b": [{"c": ["x"]}, {"c": ["y", "z"]}]}),
        ('<a><b>x</b><b k="v">y</b></a>', {"b": [{"#text": "x"}, {"@k": "v", "#text": "y"}]}),
        ('<D:a xmlns:D="d" xmlns:e="d"><D:b>x</D:b><e:b>y</e:b></D:a>', {"b": ["x", "y"]}),
        ('<a xmlns:m="m"><m:b>x</m:b><b>y</b><m:c>z</m:c></a>', {"m:b": "x", "b": "y", "c": "z"}),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a k="&lt;"><!-- c --></a>', {"@k": "<"}),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'.encode("latin-1"), "é"),
        ("<a>日本</a>".encode("utf-16"), "日本"),
    ],
)
def test_xml_as_a_value(xml, expected):
    assert value(XML, xml) == {"a": expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\ufeffa,b\r\n"x, ""y""\r\nz",2\r\n\r\n', [{"a": 'x, "y"\r\nz', "b": 2}]),
        ("a;b, c\n1,5;2\n", [{"a": "1,5", "b, c": 2}]),
        ("a;b\n1.234;1.5\n", [{"a": "1.234", "b": 1.5}]),
        ("sep=|\na|b\n1|x\n", [{"a": 1, "b": "x"}]),
        ('a\tb\n"so" it is\t2\n', [{"a": '"so" it is', "b": 2}]),
        ('a, b\n1, "x, y"\n', [{"a": 1, "b": "x, y"}]),
        ("a,b\n1\n2,x,y\n", [{"a": 1}, {"a": 2, "b": "x", "column_3": "y"}]),
        ("a,a,a_2\n1,2,3\na,a,a_2\n", [{"a": 1, "a_3": 2, "a_2": 3}]),
        ("a,b\n007,\n12,3\n", [{"a": "007", "b": None}, {"a": "12", "b": 3}]),
        ("a,b,c\n1234567890123456,12e3,-0\n", [{"a": "1234567890123456", "b": "12e3", "c": "-0"}]),
        ("a,b\n", []),
        ('a\nx; y\n"1,2"\n', [{"a": "x; y"}, {"a": "1,2"}]),
    ],
)
def test_csv_as_a_value(text, expected):
    assert value(CSV, text) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("SUMMARY:a\\, b\\;\\n\r\n c\\\\n", {"summary": "a, b;\nc\\n"}),
        ("DTSTART;TZID=Europe/Paris:20270701T090000", {"dtstart": "2027-07-01T09:00:00+02:00"}),
        ("DTSTART;TZID=Europe:20270701T090000", {"dtstart": "2027-07-01T09:00:00 (Europe)"}),
        ("DTSTART;VALUE=DATE:20270701", {"dtstart": "2027-07-01"}),
        ("ATTENDEE;CN=Bo:mailto:b@x", {"attendee": {"@cn": "Bo", "#text": "mailto:b@x"}}),
    ],
)
def test_icalendar_as_a_value(lines, expected):
    assert value("text/calendar", EVENT.format(lines)) == {"vcalendar": {"vevent": [expected]}}


@pytest.mark.parametrize(
    ("kind", "text", "reason"),
    [
        (XML, LAUGHS, "never expanded"),
        (XML, '<!DOCTYPE a SYSTEM "a.dtd"><a>&nbsp;</a>', "never expanded"),
        (XML, '<!DOCTYPE a SYSTEM "a.dtd"><a k="&nbsp;"/>', "never expanded"),
        (XML, "<a>" * 5000 + "</a>" * 5000, "more than 50 elements deep"),
        (XML, "<a><b></a>", "not valid XML"),
        (XML, f'<a xmlns="{"u" * 501}"/>', "namespace of more than"),
        (CSV, "a,b\né,1".encode("cp1252"), "not text in UTF-8"),
        (CSV, 'a,b\n"1,2\n', "not valid CSV"),
        (CSV, "Sales\na;b\n1;2\n", "no name for column 2"),
        ("text/calendar", EVENT.format("BEGIN:VALARM"), "not valid iCalendar"),
    ],
)
def test_what_cannot_be_read_says_why(kind, text, reason):
    with pytest.raises(ValueError, match=reason):
        value(kind, text)


@pytest.mark.parametrize(
    ("titles", "text"), [((), "None."), (("A",), "[A]"), (("A", "B"), "[A,B]")]
)
async def test_a_feed_has_a_list_of_any_length(exchange, titles, text):
    response = {"select": "rss.channel.item[].title", "empty": "None."}
    assert (await exchange(feed(*titles), response=response)).text == text


@pytest.mark.parametrize(
    ("select", "text"),
    [
        ("r.row[].n", "[5]"),
        ("r.row[0].n", "5"),
        ("r.row[?n > `1`].n", "[5]"),
        ("r.row | [*].n", "[5]"),
        ("max_by(r.row, &n).n", "5"),
        ("length(r.row)", "1"),
        ("length(r.row.name)", "3"),
        ("r.row.n", "5"),
        ("r.none.row[]", "[]"),
    ],
)
async def test_one_element_is_a_list_where_the_expression_takes_one(exchange, select, text):
    body = typed(XML, "<r><row><n>5</n><name>Ada</name></row><none/></r>")
    assert (await exchange(body, response={"select": select})).text == text


async def test_records_are_a_table_without_a_selection(exchange):
    assert (await exchange(typed(CSV, "id;n\n007;1.50\n8;2\n"))).text == 'id|n\n007|1.50\n"8"|2'
    assert "title\n  A\n  B" in (await exchange(feed("A", "B"))).text


ROWS = "<r><row><n>1</n></row><row><n>2</n></row></r>"


@pytest.mark.parametrize(
    ("answer", "command"),
    [
        (typed(XML, ROWS), {"response": {"keep": True}}),
        (typed(XML, ROWS), {"response": {"keep": True, "error": "message"}}),
        (typed("image/svg+xml", ROWS), {}),
        (typed("text/plain", ROWS), {"response": {"error": "message"}}),
        (typed(XML, ROWS, **{"content-disposition": "attachment"}), {}),
        (typed(XML, ROWS), {"endpoint": "/{f}", "args": [{"name": "f", "default": "pom.xml"}]}),
    ],
)
async def test_a_file_stays_as_it_came(exchange, answer, command):
    result = await exchange(answer, **command)
    assert result.text.partition("\n")[0] == ROWS
    assert all(asset.data == ROWS.encode() for asset in result.assets)


async def test_a_long_table_is_kept_as_its_file(exchange):
    text = "a,b\n" + "".join(f"{n},x{n}\n" for n in range(3000))
    result = await exchange(typed(CSV, text))
    assert "!assets select" in result.text
    assert result.assets[0].data == text.encode()


@pytest.mark.parametrize(
    ("kind", "body", "hide"),
    [
        (XML, "<u><n>Ada</n><token>s3cret</token></u>", "token"),
        (XML, '<u n="Ada" token="s3cret"/>', "u.token"),
        (XML, "<u>Ada has <token>s3cret</token>.</u>", "token"),
        (
            XML,
            '<u xmlns:w="w" n="Ada"><w:Token>s3cret</w:Token><Token>s3cret</Token></u>',
            "x:Token",
        ),
        ("text/plain", "<u><n>Ada</n><token>s3cret</token></u>", "token"),
        (CSV, "n,token, Token,token\nAda,s3cret,s3cret,s3cret\n", "token"),
        (CSV, "n,user.token\nAda,s3cret\n", "user.token"),
        ("text/calendar", EVENT.format("SUMMARY:Ada\r\nURL:s3cret"), "URL"),
        (
            XML,
            f"<calendar-data>{EVENT}</calendar-data>".format("SUMMARY:Ada\nURL:s3cret"),
            "url",
        ),
    ],
)
@pytest.mark.parametrize("status", [200, 400])
async def test_a_hidden_field_is_neither_shown_nor_kept(exchange, kind, body, hide, status):
    result = await exchange(typed(kind, body, status), response={"hide": [hide], "keep": True})
    assert "Ada" in result.text
    assert "s3cret" not in result.text + repr([(one.data, one.text) for one in result.assets])


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (XML, "<u><token>s3cret</token>"),
        (XML, LAUGHS),
        (XML, "<html><body>token s3cret</body></html>"),
        ("text/html", "<p>token: s3cret</p>"),
        ("text/plain", "token,s3cret\na,b"),
        (CSV, "Users,,\nn,token,x\nAda,s3cret,1"),
        (CSV, "n,token\nAda,1,s3cret"),
        ("application/octet-stream", '{"token": "s3cret"}'),
    ],
)
@pytest.mark.parametrize("status", [200, 500])
async def test_a_reply_that_hide_cannot_apply_to_is_withheld(exchange, kind, body, status):
    result = await exchange(typed(kind, body, status), response={"hide": ["token"], "keep": True})
    assert "withheld" in result.text
    assert "s3cret" not in result.text
    assert result.assets == ()


async def test_a_selection_is_not_skipped_silently(exchange):
    result = await exchange(typed(XML, "<a><b></a>"), response={"select": "a.b"})
    assert "The reply is not valid XML (mismatched tag" in result.text


async def test_failed_and_error(exchange):
    response = {"failed": "!(r.ok)", "error": "r.why"}
    result = await exchange(typed(XML, "<r><ok>false</ok><why>Full</why></r>"), response=response)
    assert result.status == "failed"
    assert result.text == "The API reports a failure: Full"


async def test_a_manifest_can_say_that_plain_text_is_csv(exchange):
    response = {"format": "csv", "select": "sum([].n)"}
    assert (await exchange(typed("text/plain", "a,n\nx,2\ny,3"), response=response)).text == "5"


@pytest.mark.parametrize(
    ("kind", "pages", "items"),
    [
        (
            XML,
            ['<r><i n="1"/></r>', '<r><i n="2"/></r>', "<r><total>2</total></r>"],
            {"items": "r.i"},
        ),
        (CSV, ["@n,pin\n1,9\n", "@n,pin\n2,9\n", "@n,pin\n"], {}),
    ],
)
async def test_pages_are_followed(exchange, kind, pages, items):
    result = await exchange(
        *(typed(kind, page) for page in pages),
        args=[{"name": "page", "type": "integer"}],
        pagination={"type": "page", "argument": "page", **items},
        response={"hide": ["pin"]},
    )
    assert result.text == "@n\n1\n2\n\nThese are 2 items. There are no more pages."


@pytest.mark.parametrize(
    ("name", "data", "rows", "pointer"),
    [
        ("a.csv", b"id,n\n007,1.5\n8,\n9,2\n", "", "/0/id"),
        ("a.tsv", "id\tn\n007\t3.5\n".encode("utf-16"), "", "/0/id"),
        ("a.xml", b"<r><row><id>007</id><n>3.5</n></row></r>", "r.row", "/r/row/id"),
    ],
)
async def test_an_attached_file_is_data(load, api, name, data, rows, pointer):
    relay = load(manifest(args=[{"name": "id"}]))
    file = await relay.attach(data, name)
    assert (
        await relay.execute(f'!assets select id={file.id} path="sum({rows}[].n)"')
    ).text == "3.5"
    await relay.execute(f"!api go id={file.handle}#{pointer}")
    assert sent(api)[0].url.query == b"id=007"


async def test_a_row_can_be_an_object_argument(load, api):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    relay = load(manifest(method="POST", args=[{"name": "row", "schema": schema}]))
    file = await relay.attach(b"id,n\n007,2\n", "a.csv")
    await relay.execute(f"!api go row={file.handle}#/0", approve=True)
    assert sent(api)[0].content == b'{"row":{"id":"007","n":2}}'
