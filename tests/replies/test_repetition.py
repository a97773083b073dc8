"""What a reply repeats is written once."""

from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from relay.replies.compact import render

PEOPLE = [(7, "ann"), (8, "bo")]


def test_a_recurring_inner_object_gets_a_side_table():
    ann, bo = (
        {"id": n, "login": who, "url": f"https://example.com/people/{who}"} for n, who in PEOPLE
    )
    lines = render([{"n": n, "user": [ann, bo][n % 2]} for n in range(12)]).split("\n")
    assert lines[:3] == ["n|user.login", "0|ann", "1|bo"]
    assert lines[13:] == [
        "by user.login:",
        " user.login|user.id|user.url",
        " ann|7|https://example.com/people/ann",
        " bo|8|https://example.com/people/bo",
    ]


def test_a_few_inner_records_become_a_list_for_each_field():
    bug, ui = {"id": 1, "name": "bug"}, {"id": 2, "name": "ui"}
    text = render([{"labels": [bug, ui]}, {"labels": [ui]}])
    assert text == "labels[].id|labels[].name\n[1,2]|[bug,ui]\n[2]|[ui]"


def test_equal_columns_share_a_heading():
    titles = ["The Third Man Returns", "A Matter of Life and Death"]
    text = render([{"title": one, "original": one} for one in titles])
    assert text.split("\n") == ["title=original", *titles]


def test_only_fields_with_the_very_same_value_share_a_line():
    text = render({"a": None, "b": 0, "c": None, "d": False, "e": None, "f": 0.0, "g": "None"})
    assert text == 'a, c, e: null\nb: 0\nd: false\nf: 0.0\ng: "None"'


def test_objects_under_keys_become_a_table():
    text = render({name: {"x": n, "y": -n} for n, name in enumerate("abc", 1)})
    assert text == "@key|x|y\na|1|-1\nb|2|-2\nc|3|-3"


def test_a_long_object_is_written_once():
    user = {"login": "ann", "bio": "words " * 30 + "end"}
    assert render({"author": user, "editor": user}).endswith("end\neditor: (same as author)")


def test_a_long_list_is_in_parts_whose_constants_are_their_own():
    rows = [{"id": n, "late": n > 4000} for n in range(5000)]
    lines = render(rows).split("\n")
    assert lines[:4] == ["items 1 to 3333 of 5000:", " all 3333 have:", "  late: false", " id"]
    assert lines[-1] == " 4999|true"


scalars = st.sampled_from([None, True, False, 0, 1, "", "0", "a", "long text " * 13 + "."])
similar = st.recursive(
    scalars,
    lambda inner: (
        st.lists(st.fixed_dictionaries({"a": inner, "b": inner}), max_size=4)
        | st.dictionaries(st.sampled_from(["a", "b", "c", "a[]", "@key"]), inner)
    ),
    max_leaves=20,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        if isinstance(value[key], dict | list) and value[key]:
            yield from places(value[key])
        else:
            yield value, key


@given(similar, scalars, st.randoms())
def test_a_change_to_any_one_value_changes_the_text(part, other, dice):
    value = [{"n": n, "part": deepcopy(part)} for n in range(3)]
    before = render(value)
    holder, key = dice.choice(list(places(value)))
    is_same, holder[key] = repr(holder[key]) == repr(other), other
    assert (render(value) == before) == is_same
