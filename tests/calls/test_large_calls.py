"""Large values take shorter ways, which must lead to the same place."""

import json
import re
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from relay import Assistant, Profile, Relay
from relay.assets import Asset
from relay.calls.parser import literals
from relay.calls.parser.cursor import Cursor, MalformedError
from relay.testing import ScriptedModel
from relay.text import compact_json, read_json
from tests.support import manifest

PIECES = ["1", "-2.5", "a b", "null", "None", '"x"', '"a,b"', '""', '"""', "\\", "é", "\ud800"]
PIECES += [",", ",", ", ", " ", "[", "]", "'", '"', ")"]
ITEMS = manifest(method="POST", args=[{"name": "items", "type": "array"}])


def read(text):
    try:
        next(literals.container(Cursor(text), 9))
    except StopIteration as done:
        return [(type(item), item) for item in done.value]
    except MalformedError as error:
        return str(error)


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_a_run_of_plain_items_is_read_as_each_would_be(pieces):
    text = f"[{''.join(pieces)}]"
    quick = read(text)
    with patch.object(literals, "_PLAIN_ITEMS", re.compile("(?!)")):
        assert quick == read(text)


async def test_a_long_call_line_is_sent_whole(load, api):
    items = [*range(15_000), "last"]
    model = ScriptedModel(f"!api go items={json.dumps(items)}\n", "Done.")
    model.profile = Profile(window=10**6)
    await Assistant(model, load(ITEMS)).ask("Go", approve=True)
    assert json.loads(api["all"].calls.last.request.content) == {"items": items}


async def test_an_asset_is_read_once_for_all_its_pointers():
    relay = Relay.load(ITEMS)
    handle = (await relay.attach(b'{"a": 1, "b": 2}', "x.json")).handle
    with patch.object(Asset, "json", autospec=True, side_effect=Asset.json) as reading:
        result = await relay.execute(f'!api go items=["{handle}#/a", "{handle}#/b"]')
    assert result.request.body == b'{"items":[1,2]}'
    assert reading.call_count == 1


def test_a_long_list_keeps_the_digits_of_its_numbers():
    text = f"[{'0.5,' * 700}1.10,{'2,' * 700}1e3]"
    assert compact_json(read_json(text)) == text
