"""`relay new`, `relay check` and `relay test`."""

import json

from tests.support import FIXTURES, manifest
from tests.support.commands import cli


async def test_check(tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(manifest(methd="GET"), indent=1))
    done = await cli("check", "bad.json", FIXTURES / "notes.json")
    assert done.code == 1
    assert "bad.json:9: `methd` is not a field; did you mean `method`?" in done.err
    assert "notes.json: ok, 3 command(s); the prompt is" in done.out
    assert "No example, which small models need: search, get, add." in done.err
    assert "may flood the model: search." in done.err
    assert (await cli("check")).code == 2


async def test_a_new_manifest_passes_until_it_is_broken(tmp_path):
    await cli("new", "shop")
    checked = await cli("check", "shop.json")
    assert checked.code == 0
    assert checked.err == ""
    assert (await cli("test", "shop.json")).out.endswith("1 passed, 0 failed, 0 skipped\n")
    path = tmp_path / "shop.json"
    path.write_text(path.read_text().replace('"wire": "q"', '"wire": "s"'))
    failed = await cli("test", "shop.json")
    assert failed.code == 1
    assert "but sent GET /items?s=tea" in failed.out
