"""What a model reads of a reply's body."""

import re

import httpx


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
