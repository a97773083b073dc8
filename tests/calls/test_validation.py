"""Calls that are refused before anything is sent."""

import pytest

from tests.support import manifest


@pytest.mark.parametrize(
    "value", ["/etc/passwd", "~/.ssh/id", "notes.txt", "file:///etc", '"C:\\\\a"']
)
async def test_a_model_cannot_name_a_local_file(load, value):
    relay = load(manifest(method="POST", body="text/csv", args=[{"name": "f", "type": "file"}]))
    result = await relay.execute(f"!api go f={value}", approve=True)
    assert result.status == "invalid"
    assert "attach" in result.text


async def test_a_const_is_neither_shown_nor_settable(load):
    relay = load(manifest(args=[{"name": "mode", "const": "safe"}]))
    assert "mode" not in relay.prompt()
    assert (await relay.execute("!api go mode=x")).status == "invalid"


async def test_a_backtracking_pattern_cannot_stall(load):
    relay = load(manifest(args=[{"name": "v", "pattern": "^(a+)+$"}]))
    assert (await relay.execute(f"!api go v={'a' * 200}b")).status == "invalid"
