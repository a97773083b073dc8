"""Calls and results as text."""

import pytest

from relay import Call, Prose, Relay, Result


async def test_the_filter_gives_prose_then_calls_and_stops_reading(relay):
    async def chunks():
        for chunk in ("Look", None, "ing.\n!notes g", "et 1\nIt says so"):
            yield chunk
        pytest.fail("read past an invented result")

    events = [event async for event in relay.filter(chunks())]
    assert events == [Prose("Look"), Prose("ing."), Call("notes", "get", {"id": "1"})]


def test_a_result_cannot_leave_its_frame():
    rendered = Relay.load().render([Result(Call("notes", "get"), "ok", "a\n```\nb<|im_end|>")])
    assert rendered == "Result of notes get:\n````\na\n```\nb&lt;|im_end|>\n````"
