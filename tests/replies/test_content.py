"""What a model reads of a reply's body."""

import re

import httpx
import pytest


async def test_long_numbers_keep_their_digits(exchange):
    body = '{"a": 0.12345678901234567890, "b": 12345678901234567890, "c": 1e400}'
    result = await exchange(
        httpx.Response(200, text=body, headers={"content-type": "application/json"})
    )
    assert result.text == "a: 0.12345678901234567890\nb: 12345678901234567890\nc: 1e400"


async def test_a_page_becomes_its_main_text(exchange):
    prose = "The harbour opened in spring, and ships came from far away to trade. " * 8
    page = (
        "<html><title>Harbour</title><script>track()</script><nav><a href='/'>Home</a></nav>"
        f"<article><p>{prose} See <a href='/more'>more</a>.</p></article>"
        "<footer>Legal</footer></html>"
    )
    text = (await exchange(httpx.Response(200, html=page))).text
    assert "The harbour opened" in text
    assert "[more](https://api.example/more)" in text
    assert not re.search("track|Home|Legal|<", text)
    error = await exchange(httpx.Response(502, html="<h1>Bad gateway</h1><p>Try later</p>"))
    assert error.text == "HTTP 502 Bad Gateway: Bad gateway\nTry later"


def declaring(encoding, words):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<title>{words}</title>'


@pytest.mark.parametrize(
    "kind", ["application/xml", "text/xml", "application/rss+xml", "image/svg+xml", None]
)
@pytest.mark.parametrize(
    ("declared", "actual", "words"),
    [
        ("ISO-8859-1", "latin-1", "Café"),
        ("windows-1251", "cp1251", "Привет"),
        ("Shift_JIS", "shift_jis", "日本語"),
        ("UTF-16", "utf-16", "Café 日本語"),
        ("UTF-32", "utf-32", "Café 日本語"),
        ("UTF-16", "utf-8", "Café"),
        ("ISO-8859-1", "utf-8-sig", "Café"),
        ("zip", "utf-8", "Café"),
        ("unheard-of", "utf-8", "Café"),
    ],
)
async def test_xml_is_read_in_its_own_encoding(exchange, kind, declared, actual, words):
    text, headers = declaring(declared, words), {"content-type": kind} if kind else {}
    result = await exchange(httpx.Response(200, content=text.encode(actual), headers=headers))
    assert result.text == text


@pytest.mark.parametrize(
    ("content_type", "actual"),
    [
        ("text/xml; charset=cp1251", "cp1251"),
        ("text/xml; charset=cp1251", "utf-16"),
        ("text/xml; charset=cp1251", "utf-8-sig"),
        ("text/xml", "utf-16-be"),
        ("text/csv", "utf-16"),
    ],
)
async def test_the_mark_outranks_the_header_and_both_the_declaration(
    exchange, content_type, actual
):
    text, headers = declaring("ISO-8859-1", "Привет"), {"content-type": content_type}
    result = await exchange(httpx.Response(200, content=text.encode(actual), headers=headers))
    assert result.text == text
