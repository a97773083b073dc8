"""The plugins that ship with the relay."""

import json
import re

import pytest

from tests.support import ROOT, sent
from tests.support.commands import succeed


@pytest.mark.parametrize("path", sorted(ROOT.glob("manifests/*.json")), ids=lambda path: path.stem)
async def test_bundled_plugins_pass_their_examples(path):
    summary = (await succeed("test", path.stem)).out.splitlines()[-1]
    passed, failed, skipped = map(int, re.findall(r"\d+", summary))
    assert passed >= len(json.loads(path.read_text("utf-8"))["commands"])
    assert failed == 0
    assert skipped == 0


async def test_web_reaches_only_public_or_allowed_addresses(load, api):
    """The transport is a mock, so nothing here connects."""
    line = "!web read url=http://localhost:81/"
    assert "--allow-host localhost:81" in (await load("web").execute(line, approve=True)).text
    assert (
        await load("web").execute("!web read url=file:///etc", approve=True)
    ).status == "invalid"
    assert sent(api) == []
    assert (await load("web", allow_hosts=["localhost"]).execute(line, approve=True)).text == "ok"
