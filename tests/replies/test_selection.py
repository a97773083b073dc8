"""The parts of a reply that a manifest selects."""

import httpx
import pytest

from relay.replies.selection import SelectionError, select
from tests.support import reply


@pytest.mark.parametrize(
    ("response", "answer", "status", "text"),
    [
        ({"select": "a[].b"}, reply({"a": [{"b": 1}, {"b": 2}]}), "ok", "[1,2]"),
        ({"select": "a", "empty": "None."}, reply({"a": []}), "ok", "None."),
        ({"failed": "!ok", "empty": "Done."}, httpx.Response(204), "ok", "Done."),
        (
            {"select": "[?p > `1`].p"},
            httpx.Response(200, text='[{"p": 1.50000000000000001}]'),
            "ok",
            "[1.50000000000000001]",
        ),
        ({"empty": "Done."}, httpx.Response(204), "ok", "Done."),
        (
            {"hide": ["u.key", "pin"]},
            reply({"u": {"key": 1, "pin": 2}, "key": 3}),
            "ok",
            "u: {}\nkey: 3",
        ),
        (
            {"error": "e.m"},
            reply({"e": {"m": "No"}, "x": 1}, 400),
            "failed",
            "HTTP 400 Bad Request: No",
        ),
        (
            {"404": "No such note."},
            httpx.Response(404),
            "failed",
            "HTTP 404 Not Found: No such note.",
        ),
        (
            {"failed": "!ok", "error": "e"},
            reply({"ok": False, "e": "No"}),
            "failed",
            "The API reports a failure: No",
        ),
        ({}, reply({"encoding": "base64", "content": "Q2Fm\nw6k="}), "ok", "content: Café"),
        ({"base64": ["data"]}, reply({"data": "aGk=", "id": "aGk="}), "ok", "data: hi\nid: aGk="),
    ],
)
async def test_the_response_field(exchange, response, answer, status, text):
    result = await exchange(answer, response=response)
    assert result.status == status
    assert result.text == text


@pytest.mark.parametrize("selection", ["missing", "length(n)"])
async def test_a_success_that_strays_is_still_a_success(exchange, selection):
    result = await exchange(
        reply({"n": 5, "m": [1]}), method="POST", response={"select": selection, "empty": "None."}
    )
    assert result.status == "ok"
    assert result.text.startswith("n: 5")


@pytest.mark.parametrize(
    "expression",
    [
        "|".join(["[@,@]"] * 60),
        "|".join(["[@,@][]"] * 60),
        "|".join(["to_string([@,@])"] * 60),
        "join(to_string(@), @)",
        "(" * 900 + "@" + ")" * 900,
    ],
    ids=range(5),
)
def test_a_selection_is_bounded(expression):
    with pytest.raises(SelectionError):
        select(expression, ["x"] * 50_000)
