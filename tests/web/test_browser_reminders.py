"""Reminders in real Chromium."""

import json

import pytest
from playwright.async_api import expect

from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")


async def travel(page, zone):
    session = await page.context.new_cdp_session(page)
    await session.send("Emulation.setTimezoneOverride", {"timezoneId": zone})
    return session


async def test_each_message_has_the_zone_that_the_browser_is_in(page, visit):
    await visit("Hello.")
    await say(page, "Hi")
    await expect(page.get_by_text("Hello.")).to_be_visible()
    await travel(page, "Asia/Kathmandu")
    await say(page, '!tasks add-task name=Tea due="tomorrow at 8pm"')
    await expect(page.get_by_label("Approval")).to_contain_text("T20:00:00+05:45")


async def test_all_due_reminders_can_be_reached_on_a_phone(page, visit, tmp_path):
    lines = [
        {"id": n, "type": "to-do", "content": {"text": f"Job {n}", "reminder": time}}
        for n in range(1, 26)
        if (time := f"2020-01-{n:02}T23:00:00Z")
    ]
    lines[-1]["content"]["text"] = "Ring " + "the plumber " * 5 + "x" * 60
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    await travel(page, "Asia/Tokyo")
    await visit(options=("-p", "memory"))
    await press(page, "Memory")
    await page.get_by_label("File to import").set_input_files(tmp_path / "m.jsonl")
    await expect(page.locator("button.entry").last).to_contain_text(
        "Job 1 · Thu, Jan 2, 2020, 8:00"
    )
    await page.set_viewport_size({"width": 360, "height": 640})
    await page.get_by_label("To-do 24 is done").check()
    await press(page, "Close")

    bar = page.get_by_label("Reminders")
    await expect(bar).to_contain_text("24 reminders are due")
    await expect(bar.get_by_role("listitem").first).to_contain_text("plumber")
    await press(page, "Show all")
    await bar.get_by_role("button", name="Done").last.click()
    await expect(bar).to_contain_text("23 reminders are due")
    assert await bar.locator("ul").evaluate("list => list.scrollWidth <= list.clientWidth")
