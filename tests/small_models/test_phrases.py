"""Reading a request's links, times and parts."""

import pytest

from relay.small_models.phrases import halves_of, is_time, links_in, parts_of


def test_a_link_ends_before_the_punctuation_of_its_sentence():
    text = "See (https://a.example/x), http://b.example/Tea_(meal). Or <https://c.example?q=1>?"
    links = ["https://a.example/x", "http://b.example/Tea_(meal)", "https://c.example?q=1"]
    assert links_in(text) == links


def test_a_text_that_only_mentions_a_time_is_none():
    texts = "next Monday at 6pm", "2026-05-03 09:00", "Read it some day", "12", ""
    assert list(map(is_time, texts)) == [True, True, False, False, False]


@pytest.mark.parametrize(
    "parts",
    [
        ["Add milk and eggs"],
        ["Buy tea, milk, and sugar"],
        ["If it rains, then add a task"],
        ['Note "rinse and then show"'],
        ["Find where it is and show it"],
        ["Remind me to cook and set the table"],
        ["Add milk", " and ", "show my list"],
        ["Save this", " and ", "drop the other"],
        ["Remind me to cook", " and ", "tell me the time"],
        ["Is it warm", "? Also ", "buy hats"],
        ["Wash the car", ", and ", "feed the cat"],
        ["Mow the lawn", " and also ", "email Bo"],
        ["Add milk", ". Then ", "tick it off", " and then ", "sing"],
    ],
)
def test_the_parts_of_a_request(parts):
    assert parts_of("".join(parts), {"show", "add"}) == parts[::2]


@pytest.mark.parametrize(
    ("ask", "used", "halves"),
    [
        ("Close task 1 and task 2", {"1"}, ("Close task 1", "Close task 2")),
        ("Rain in both Oslo and Rome?", {"Rome"}, ("Rain in Rome?", "Rain in Oslo?")),
        ("Add 1 and 2", {"1", "2"}, None),
        ("Book between 6 and 8", {"6"}, None),
        ("Note that Al and Bo came", {"Al and Bo came"}, None),
    ],
)
def test_the_half_of_a_pair_that_is_left(ask, used, halves):
    assert halves_of(ask, used) == halves
