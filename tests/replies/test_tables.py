"""JSON as compact text."""

import json

from hypothesis import given
from hypothesis import strategies as st

from relay.replies.compact import render


def test_records_become_a_table():
    rows = [
        {"id": 1, "user": {"name": "Ann"}, "state": "open", "tags": ["a", "b"], "due": None},
        {"id": 2, "user": {"name": "B|o"}, "state": "open", "tags": ["c d", "e"], "due": ""},
    ]
    assert render({"total": 2, "rows": rows}).split("\n") == [
        "total: 2",
        "rows:",
        " all 2 have:",
        "  state: open",
        " id|user.name|tags|due",
        " 1|Ann|[a,b]|null",
        ' 2|"B|o"|[c d,e]|""',
    ]


def leaves(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text('ab |,\n"[', max_size=6),
        lambda inner: (
            st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["a", "b", "a.b"]), inner)
        ),
    )
)
def test_no_value_is_lost(value):
    text = render(value)
    for leaf in leaves(value):
        assert json.dumps(leaf) in text or (isinstance(leaf, str) and leaf in text)
