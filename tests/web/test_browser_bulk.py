"""One approval for a list of requests, in real Chromium and in the terminal."""

import json

import pytest
from playwright.async_api import expect

from tests.support.commands import cli
from tests.support.desk import Desk, desk_manifest
from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")
CLOSE = '!commands each call="desk close" items=[{"id":1},{"id":2},{"id":3},{"id":4}]'


@pytest.fixture
async def desk(serve, tmp_path):
    desk = Desk()
    desk.file = tmp_path / "desk.json"
    desk.file.write_text(json.dumps(desk_manifest(await serve(desk.handle))))
    return desk


async def test_unticking_and_progress(page, visit, desk):
    desk.hold_at = 2
    await visit(CLOSE, "Closed.", options=("-p", desk.file))
    await say(page, "Close them")
    await page.get_by_label("id=2").uncheck()
    await expect(page.get_by_text("Send 3 of these 4 requests?")).to_be_visible()
    await press(page, "Allow once")
    await expect(page.get_by_text("1 of 4: id=")).to_be_visible()
    desk.release.set()
    await expect(page.get_by_text("Closed.")).to_be_visible()
    assert desk.writes == [f"POST /tickets/{id}/close" for id in (1, 3, 4)]


async def test_the_writes_of_a_reply_take_one_click(page, visit, desk):
    await visit("!desk close id=1\n!desk close id=2", "Closed.", options=("-p", desk.file))
    await say(page, "Close them")
    await expect(page.locator(".card .badge")).to_have_text(["Needs approval"] * 2)
    await press(page, "Allow once")
    await expect(page.locator(".card .badge")).to_have_text(["Done"] * 2)


async def test_skipping_rows_in_the_terminal(desk):
    ran = await cli("chat", "-p", desk.file, stdin=f"{CLOSE}\nskip 9\nskip 2, 3\n")
    assert "numbered from 1 to 4" in ran.err
    assert desk.writes == ["POST /tickets/1/close", "POST /tickets/4/close"]
