"""Retry, Edit and Continue in real Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")


async def test_editing_and_going_back(page, visit):
    await visit("Apples.", "Pears.", "Plums.")
    await say(page, "One")
    await expect(page.locator(".prose")).to_have_text(["Apples."])
    await say(page, "Two")
    await expect(page.locator(".prose")).to_have_text(["Apples.", "Pears."])
    await page.get_by_role("button", name="Edit").first.click()
    await page.get_by_label("Edited message").fill("Uno")
    await page.keyboard.press("Enter")
    await expect(page.locator(".prose")).to_have_text(["Plums."])
    await expect(page.locator(".versions")).to_have_text("2 / 2")
    await expect(page.get_by_role("button", name="Retry")).to_be_visible()
    await press(page, "Previous version")
    await expect(page.locator(".prose")).to_have_text(["Apples.", "Pears."])
    await expect(page.get_by_role("button", name="Previous version")).to_be_focused()
    await expect(page.get_by_role("button", name="Retry")).to_be_visible()
    await page.reload()
    await expect(page.locator(".said")).to_have_text(["One", "Two"])


async def test_a_retry_without_an_answer_keeps_the_old_one(page, visit):
    await visit("Apples.", [{"error": {"message": "The model is down"}}])
    await say(page, "One")
    await press(page, "Retry")
    await expect(page.locator("#toast")).to_contain_text("No new answer")
    await expect(page.locator(".prose")).to_have_text(["Apples."])


async def test_stopping_in_a_code_block_and_continuing(page, visit):
    await visit(["Here:\n```py\n", "a = 1\n", 60.0], "b = 2\n```\nDone.")
    await say(page, "Code")
    await expect(page.locator(".prose pre")).to_have_text("a = 1")
    await press(page, "Stop")
    await press(page, "Continue")
    await expect(page.locator(".prose p")).to_have_text(["Here:", "Done."])
    await expect(page.locator(".prose pre")).to_have_text("a = 1\nb = 2")


async def test_a_retry_shows_what_was_sent_before(page, visit):
    await visit("!tasks add-task name=Tea", "Added.", "!tasks add-task name=Chai")
    await say(page, "Buy tea")
    await press(page, "Always allow")
    await expect(page.locator(".prose").last).to_have_text("Added.")
    await press(page, "Retry")
    await expect(page.get_by_role("group", name="Approval")).to_contain_text('{"name":"Tea"}')
